"""Recovers every share of some sharings that are multiplied with each other, from one trace.

The weight of a AND b tells the inner product of a and b as ±1 bits. With d shares that makes d²
noisy products of only 2d words, so beyond some d they determine the words.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from masklab.attacks.worst_case import forecast
from masklab.attacks.worst_case.column_order import ColumnOrder
from masklab.attacks.worst_case.estimator import Estimator, pooled
from masklab.attacks.worst_case.mask_free_sums import leaking_groups, xored
from masklab.flow.graph import NONE, Indices
from masklab.flow.words import BITS
from masklab.stats.factorisation import Particles, Products, fit_words
from masklab.stats.inputs import Floats, Singles

#: Fewer shares than this give too few products, whatever the noise.
FEWEST_SHARES = 12
#: The steps of one round of the search, and its pull and temperature; then the same for cooling.
SEARCH = (1000, 0.1, 0.6)
COOLING = ((200, 0.06, 0.3), (200, 0.04, 0.1))
#: A misfit below this is worth polishing, and below that the shares are taken for found.
PROMISING, FOUND = 1.6, 1.1
#: An order that leaves less than this part of a random one's error is taken for right.
RIGHT_ORDER = 0.03
#: The most log-odds that a bit of a share gets.
SUREST = 16


@dataclass(frozen=True)
class Shares:
    #: Groups x shares x columns: the log-odds that each bit is 0.
    odds: Singles
    misfit: float
    #: For each place in a word, the column that stands there; None if that is not known.
    order: list[int] | None = None

    @property
    def biases(self) -> Floats:
        """Groups x columns, of the secrets' bits."""
        return np.tanh(self.odds.astype(float).clip(-SUREST, SUREST) / 2).prod(axis=1)


class Chain:
    """Sharings that products connect, so that they share one order of their columns."""

    def __init__(self, estimator: Estimator, words: Indices) -> None:
        """`words` is groups x shares x 1."""
        self._estimator, self.words, model = estimator, words, estimator.model
        size, pairs, matrices = words.shape[1], [], []
        for pair in itertools.combinations_with_replacement(range(len(words)), 2):
            matrix = xored(words[pair[0]], words[pair[1]])
            is_new = np.triu(np.ones((size, size), bool), 1) | (pair[0] != pair[1])
            places = np.where(is_new, model.catalogue.find(matrix)[0], NONE)
            if (places != NONE).sum() >= size * size / 8:
                pairs.append(pair)
                matrices.append((matrix, places))
        self._pairs = np.array(pairs, np.uint32)
        products, places = (np.array(each) for each in zip(*matrices, strict=True))
        places = np.append(places, model.catalogue.find(words)[0])
        alone = np.pad(words.reshape(-1, 1), ((0, 0), (0, 1)), constant_values=NONE)
        self._sums = model.sums(np.vstack([products.reshape(-1, 2), alone]))
        truths, estimates = estimator.sums_in_trials(self._sums)
        # What the same instruction leaks first is known equally well.
        pools = np.where(places == NONE, 0, model.first_addresses[places]).astype(np.int64)
        pools[products[..., 0].size :] += 1 << 32
        explained = (1 - pooled((truths - estimates) ** 2, pools) / BITS).clip(0.01, 0.998)
        self._gains = 1 / explained
        self._precisions = explained / (1 - explained) / BITS * (places != NONE)

    def _split(self, values: Singles) -> tuple[Singles, Singles]:
        """Into those of the products, and those of the words' own sums."""
        groups, size, _ = self.words.shape
        products, own = np.split(values.astype(np.float32), [len(self._pairs) * size * size])
        return products.reshape(-1, size, size), own.reshape(groups, size, 1)

    @cached_property
    def overlaps(self) -> Floats:
        precisions = np.zeros((len(self.words),) * 2)
        precisions[tuple(self._pairs.T)] = self._split(self._precisions)[0].mean(axis=(1, 2))
        return forecast.overlaps(precisions + precisions.T, self.words.shape[1])

    @cached_property
    def column_order(self) -> ColumnOrder:
        return ColumnOrder(self._estimator, self.words[..., 0])

    def factorise(
        self, means: Singles, rng: np.random.Generator, rounds: int, stops: Callable[[], bool]
    ) -> Shares | None:
        values, weights = self._split(self._sums @ means * self._gains)
        precisions, weight_precisions = self._split(self._precisions)
        products = Products(self._pairs, values, precisions)
        particles = Particles(products, rng)
        for _ in range(rounds):
            if stops():
                break
            particles.move(*SEARCH)
            hot = particles.state.copy()
            for phase in COOLING:
                particles.move(*phase)
            bits, particles.state = particles.bits, hot
            if products.misfit(_polished(products, bits, None, 0, rng)) < PROMISING:
                # A word's own weight is its product with all ones, and gives the columns' signs.
                signs = np.linalg.lstsq(bits.reshape(-1, BITS), weights.ravel(), rcond=None)[0]
                bits *= np.where(signs < 0, -1, 1)
                for restarts in 4, 16, 64:
                    odds = _polished(products, bits, (weights, weight_precisions), restarts, rng)
                    if (misfit := products.misfit(bits)) > (FOUND + PROMISING) / 2:
                        break
                if misfit < FOUND:
                    return Shares(odds, misfit)
        return None

    def ordered(
        self, shares: Shares, trace: Singles, means: Singles, rng: np.random.Generator
    ) -> Iterator[Shares | None]:
        """The outcome of one attempt after another."""
        for order, error in self.column_order.attempts(trace, means, np.sign(shares.odds), rng):
            yield Shares(shares.odds, shares.misfit, order) if error < RIGHT_ORDER else None


def _polished(
    products: Products,
    bits: Singles,
    own: tuple[Singles, Singles] | None,
    restarts: int,
    rng: np.random.Generator,
) -> Singles:
    """Fits each group of `bits` anew to the others, in place. With their `own` sums and those
    sums' precisions it returns their log-odds, and otherwise the bits."""
    odds = np.empty_like(bits)
    for group in [*range(len(bits))] * (1 if own else 2):
        partners, values, precisions = products.seen_from(group, bits)
        if own:
            partners = np.vstack([partners, np.ones(BITS, np.float32)])
            values, precisions = (
                np.hstack([values, own[0][group]]),
                np.hstack([precisions, own[1][group]]),
            )
        seed = int(rng.integers(2**63))
        odds[group] = fit_words(partners, values, precisions, bits[group], restarts, seed)
        bits[group] = np.where(odds[group] < 0, -1, 1)
    return odds if own else bits


def find_chains(estimator: Estimator) -> list[Indices]:
    """The words of each, in the order in which they are first multiplied."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    model = estimator.model
    if model.structure.shares < FEWEST_SHARES:
        return []
    members, pairs = leaking_groups(model)
    is_sharing = [
        len(words) == model.structure.shares and not model.words.mask_prints(words.ravel()[None])[0]
        for words in members
    ]
    edges = np.array([pair for pair in pairs if all(is_sharing[g] for g in pair)]).reshape(-1, 2)
    if not len(edges):
        return []
    links = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(len(members),) * 2)
    labels = connected_components(links, directed=False)[1]
    return [
        np.array([members[group] for group in np.flatnonzero(labels == label)])
        for label in np.unique(labels[edges])
    ]
