"""Reads whole shares, where code handles their bits one by one and so shows each of them."""

import numpy as np
from numpy.typing import NDArray

from masklab.attacks.worst_case.estimator import Estimator
from masklab.flow.fitting import owners_of, programs_of_words
from masklab.flow.graph import NONE
from masklab.stats.inputs import Singles

#: With more doubt than this, a word has too many wrong bits for the search to mend.
MOST_DOUBT = 0.3


class Decoder:
    def __init__(self, estimator: Estimator) -> None:
        model, words = estimator.model, list[int]()
        sharings = model.structure.sharings
        sharings = sharings[(sharings[..., 1] == NONE).all(axis=1), :, :1]
        classes = np.abs(model.classes(sharings))
        is_clear = (np.append(1, model.sizes)[classes] == 1).all(axis=(1, 2)) & classes.all(
            axis=(1, 2)
        )
        owners = np.full(len(model.structure.roles), NONE)
        for sharing, rows in zip(sharings[is_clear, :, 0], classes[is_clear], strict=True):
            if (owners[sharing] == NONE).all() and estimator.doubts[rows - 1].mean() < MOST_DOUBT:
                words += sharing.tolist()
                owners = owners_of(model, [[word] for word in words])
        #: Words x bits, as `LinearModel.classes` gives them.
        self.classes = model.classes(np.array(words, np.int32).reshape(-1, 1))
        self._programs = programs_of_words(model, words, estimator.noise)

    def mend(self, samples: Singles, odds: Singles, rows: NDArray[np.intp]) -> None:
        """`odds` is classes x traces, and `rows` says where this decoder's classes are in it."""
        signs = np.sign(self.classes).astype(np.float32)
        for word, program in self._programs.items():
            rough = odds[rows[word]].T * signs[word]
            odds[rows[word]] = (program.decode(samples, rough) * signs[word]).T
