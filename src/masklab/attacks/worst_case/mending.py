"""Mends the last wrong bits of recovered shares, once their columns are in their places.

Factorising takes each product as seen on its own. But where one sample holds several, the effects
of a bit on them add up or cancel. So this fits each word to the samples themselves.
"""

from typing import TYPE_CHECKING

import numpy as np

from masklab.attacks.worst_case.estimator import Estimator
from masklab.flow.fitting import programs_of_words
from masklab.flow.graph import NONE, Indices
from masklab.flow.words import BITS
from masklab.stats.factorisation import Energies, Products
from masklab.stats.inputs import Singles
from masklab.stats.ridge import whitening

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: For each pass: a word whose bits all have these log-odds is left as it is.
SURE_BITS = (24, 12, 8, 8)
RESTARTS = 32
#: The most precision that any one sum of a word's bits is given.
STIFFEST = 64


def _softened(couplings: Singles, fields: Singles) -> Energies:
    """A word's weight is known so well that annealing could not get past a wrong one."""
    stiffness, directions = np.linalg.eigh(couplings)
    kept = directions * (STIFFEST / np.maximum(stiffness, STIFFEST)) @ directions.T
    return Energies.of(*((kept @ each)[None].astype(np.float32) for each in (couplings, fields)))


class Mender:
    def __init__(
        self, estimator: Estimator, words: Indices, products: Products, sums: "csr_array"
    ) -> None:
        """`sums` has an entry for each product and each class that it has bits in."""
        model = estimator.model
        self._model, self._products, self._sums = model, products, sums
        self._classes = model.classes(np.append(words, NONE)[products.factors])
        known = np.bincount(np.abs(self._classes).ravel(), minlength=1 + len(model.sizes))[1:]
        others = model.matrix.copy()
        others.data *= np.sqrt(np.maximum(model.sizes - known, 0))[others.indices]
        others.eliminate_zeros()
        self._whitening = whitening(others, estimator.noise)
        of_known = model.matrix.multiply(known > 0).tocsr()
        of_known.eliminate_zeros()
        #: Classes x whitened samples.
        self._effects = (self._whitening @ of_known).T.tocsr()
        self._programs = programs_of_words(model, words.ravel().tolist(), estimator.noise)

    def mend(self, trace: Singles, odds: Singles, rng: np.random.Generator) -> None:
        """`odds`, which it changes, are groups x shares x bits."""
        products, bits = self._products, np.where(odds < 0, np.float32(-1), np.float32(1))
        signed = products.of(bits, products.factors) * np.sign(self._classes)
        totals = np.bincount(
            np.abs(self._classes).ravel(), signed.ravel(), 1 + self._effects.shape[0]
        )
        errors = self._whitening @ (trace - self._model.means) - self._effects.T @ totals[1:]
        for sure in SURE_BITS:
            before = bits.copy()
            for group, share in np.argwhere(np.abs(odds).min(axis=2) < sure):
                word, word_odds = bits[group, share], odds[group, share, None]
                samples, effects = self._effects_of_bits(bits, group, share)
                energies = _softened(
                    effects.T @ effects, (errors[samples] + effects @ word) @ effects
                )
                energies.anneal(word_odds, RESTARTS, rng)
                program = self._programs.get(group * products.size + share)
                if program:
                    seed = int(rng.integers(2**63))
                    word_odds[0] = program.decode_with_prior(trace, energies, word_odds[0], seed)
                mended = np.where(word_odds[0] < 0, -1, 1)
                errors[samples] -= effects @ (mended - word)
                word[:] = mended
            if (bits == before).all():
                break

    def _effects_of_bits(self, bits: Singles, group: int, share: int) -> tuple[Indices, Singles]:
        """The whitened samples that a word enters, and for each the factors of its bits."""
        from scipy.sparse import csc_array

        numbers, others = (each[share] for each in self._products.by_word[group])
        numbers, others = numbers[numbers >= 0], others[numbers >= 0]
        parts = self._sums[numbers]
        owners = np.repeat(np.arange(len(numbers)), np.diff(parts.indptr))
        classes = self._classes[numbers[owners]]
        signs = np.sign(classes).astype(np.float32) * (
            np.abs(classes) == 1 + parts.indices[:, None]
        )
        effects = self._effects[parts.indices]
        samples, rows = np.unique(effects.indices, return_inverse=True)
        local = csc_array((effects.data, rows, effects.indptr), (len(samples), len(owners)))
        return samples, (local @ (signs * self._products.of(bits, others[owners]))).reshape(
            -1, BITS
        )
