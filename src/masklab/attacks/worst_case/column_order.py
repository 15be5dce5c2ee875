"""Puts the columns of recovered shares in their places, by the code that moves bits about."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from masklab.attacks.worst_case.estimator import Estimator
from masklab.flow.fitting import Fit, owned_terms
from masklab.flow.graph import Indices
from masklab.flow.words import BITS, bits_of, words_of
from masklab.stats.inputs import Singles

#: More shares than this only slow the search down.
MOST_SHARES = 64
#: For each phase: the chance that a column is taken to stand right, the steps, and the first and
#: the last temperature. A term is trusted by that chance for each place that it mixes.
PHASES = ((0.5, 5000, 1.0, 0.3), (0.7, 1000, 0.6, 0.3), (0.9, 400, 0.5, 0.0), (1.0, 100, 1.0, 0.0))
#: How far the weights of parts of a word are believed.
TRUST_IN_PARTS = 0.5


class Order(NamedTuple):
    #: For each place, the column that stands there.
    columns: list[int]
    #: The part of a random order's error that it leaves. Wrong bits leave some to any order.
    error: float


class ColumnOrder:
    def __init__(self, estimator: Estimator, words: Indices) -> None:
        """`words` is groups x shares."""
        model = estimator.model
        self._classes = model.classes(words.reshape(-1, 1))
        flat, indices = words.ravel(), model.structure.share_index[words.ravel()]
        chosen = [flat[indices == index].tolist() for index in np.unique(indices[indices >= 0])]
        terms = owned_terms(model, chosen[-MOST_SHARES:])
        self._programs = []
        if not len(terms.sample):
            return
        free = [word for block in chosen[-MOST_SHARES:] for word in block]
        whole = Fit(model, free, terms, estimator.noise)
        mixed = bits_of(whole.sources).sum(axis=1).max(axis=1) > 1
        terms = terms.chosen(np.isin(terms.sample, terms.sample[mixed]))
        if not mixed.any():
            return
        used = Fit(model, free, terms, estimator.noise).used
        fit = Fit(model, used, terms, estimator.noise)
        self._rows = [flat.tolist().index(word) for word in fit.free]
        degrees = bits_of(fit.sources).sum(axis=(1, 2)) / BITS
        self._programs = [
            fit.program(np.where(degrees > 1, odds**degrees, 1)) for odds, *_ in PHASES
        ]
        self._stride = _stride(fit)

    def __bool__(self) -> bool:
        """Whether any code mixes the columns."""
        return bool(self._programs)

    def attempts(
        self, trace: Singles, means: Singles, bits: Singles, rng: np.random.Generator
    ) -> Iterator[Order]:
        """`means` are the estimator's, and `bits` is groups x shares x columns."""
        from scipy.optimize import linear_sum_assignment

        bits = bits.reshape(-1, BITS)
        # Where a share meets a public word, the weights of parts of it show.
        estimates = np.append(0, means)[np.abs(self._classes)] * np.sign(self._classes)
        estimates -= estimates.mean(axis=1, keepdims=True)
        costs = (-TRUST_IN_PARTS * estimates.T @ bits).astype(np.float32)
        words, exact = words_of(bits[self._rows] < 0), self._programs[-1]
        _, worst = exact.order_columns(
            trace, words, costs, rng.permutation(BITS).tolist(), (1, [], 0)
        )
        for effort in range(1, 1 << 20):
            order = linear_sum_assignment(costs + rng.random(costs.shape))[1].tolist()
            for program, (_, steps, hottest, coldest) in zip(self._programs, PHASES, strict=True):
                temperatures = np.linspace(hottest, coldest, min(effort, 4) * steps).tolist()
                annealing = self._stride, temperatures, int(rng.integers(2**63))
                order, error = program.order_columns(trace, words, costs, order, annealing)
            yield Order(order, (error - 1) / max(worst - 1, 1e-9))


def _stride(fit: Fit) -> int:
    """The distance between two places that the terms XOR most strongly."""
    places = bits_of(fit.sources).swapaxes(1, 2)
    terms, bits = np.nonzero(places.sum(axis=2) == 2)
    first, second = np.nonzero(places[terms, bits])[1].reshape(-1, 2).T
    distances = np.minimum(second - first, BITS - second + first)
    return max(int(np.bincount(distances, fit.terms.weight[terms] ** 2, BITS).argmax()), 1)
