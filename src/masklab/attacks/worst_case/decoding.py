"""Reads whole shares, where code handles their bits one by one and so shows each of them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from masklab.attacks.worst_case.estimator import Estimator
from masklab.flow.fitting import owners_of, programs_of_words
from masklab.flow.graph import NONE, Indices
from masklab.flow.linear_model import LinearModel
from masklab.stats.inputs import Floats, Integers, Singles

#: With more doubt than this, a word has too many wrong bits for the search to mend.
MOST_DOUBT = 0.3


def _clear_sharings(model: LinearModel, is_wanted: Callable[[Integers], bool]) -> Indices:
    """Sharings x shares: those whose bits all leak apart, and that no earlier one determines.
    `is_wanted` is given the classes of a sharing's bits."""
    sharings = model.structure.sharings
    sharings = sharings[(sharings[..., 1] == NONE).all(axis=1), :, :1]
    classes = np.abs(model.classes(sharings))
    is_clear = (np.append(0, model.sizes)[classes] == 1).all(axis=(1, 2))
    owners, words = np.full(len(model.structure.roles), NONE), list[int]()
    for sharing, rows in zip(sharings[is_clear, :, 0], classes[is_clear], strict=True):
        if (owners[sharing] == NONE).all() and is_wanted(rows):
            words += sharing.tolist()
            owners = owners_of(model, [[word] for word in words])
    return np.array(words, np.int32).reshape(-1, model.structure.shares)


def best_squared_biases(estimator: Estimator) -> Floats:
    """As `Estimator.squared_biases`, had such shares been read by a perfect search. Unlike the
    decoder, it holds at any noise."""
    model, squares = estimator.model, estimator.squared_biases.copy()
    sharings = _clear_sharings(model, lambda _: True)
    # All shares of a sharing go through the same code.
    for number, program in programs_of_words(
        model, sharings[:, -1].tolist(), estimator.noise
    ).items():
        classes = np.abs(model.classes(sharings[number, :, None])) - 1
        squares[classes] = np.maximum(squares[classes], program.squared_bias())
    return squares


class Decoder:
    def __init__(self, estimator: Estimator) -> None:
        model = estimator.model
        sharings = _clear_sharings(
            model, lambda rows: estimator.doubts[rows - 1].mean() < MOST_DOUBT
        )
        words = sharings.ravel().tolist()
        #: Words x bits, as `LinearModel.classes` gives them.
        self.classes = model.classes(sharings.reshape(-1, 1))
        self._programs = programs_of_words(model, words, estimator.noise)

    def mend(self, samples: Singles, odds: Singles, rows: NDArray[np.intp]) -> None:
        """`odds` is classes x traces, and `rows` says where this decoder's classes are in it."""
        signs = np.sign(self.classes).astype(np.float32)
        for word, program in self._programs.items():
            rough = odds[rows[word]].T * signs[word]
            odds[rows[word]] = (program.decode(samples, rough) * signs[word]).T
