"""Recovers every share of some sharings that are multiplied with each other, from one trace.

The weight of a AND b tells the inner product of a and b as ±1 bits. With d shares that makes d²
noisy products of only 2d words, so beyond some d they determine the words.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from masklab.attacks.worst_case import forecast
from masklab.attacks.worst_case.column_order import ColumnOrder
from masklab.attacks.worst_case.estimator import Estimator
from masklab.attacks.worst_case.mask_free_sums import leaking_groups
from masklab.attacks.worst_case.mending import Mender
from masklab.flow.graph import NONE, Indices
from masklab.flow.linear_model import LinearModel
from masklab.flow.words import BITS, Catalogue
from masklab.stats.factorisation import ONES, Particles, Parts, Products, Seen
from masklab.stats.inputs import Floats, Singles

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: Fewer shares than this give too few products, whatever the noise.
FEWEST_SHARES = 12
#: The steps of one round of the search, its pull, and the temperatures that the rounds go through.
STEPS, PULL, TEMPERATURES = 500, 0.07, np.linspace(0.62, 0.42, 8)
#: The steps, pull and temperature with which a copy is then cooled.
COOLING = ((100, 0.06, 0.15), (100, 0.04, 0.04))
#: Bits with a misfit below this are polished, as are any after the coldest round. With a misfit
#: below that they are then taken for found.
PROMISING, FOUND = 1.4, 1.12
#: The most log-odds that a bit of a share gets.
SUREST = 16
MOST_REFITS = 12
#: Shares need no mending if they give every bit of their secrets this bias.
SURE_BIAS = 0.9


@dataclass(frozen=True)
class Shares:
    #: Groups x shares x columns: the log-odds that each bit is 0.
    odds: Singles
    misfit: float
    #: Whether the columns are in their places.
    is_ordered: bool = False

    @property
    def biases(self) -> Floats:
        """Groups x columns, of the secrets' bits."""
        return np.tanh(self.odds.astype(float).clip(-SUREST, SUREST) / 2).prod(axis=1)


def _products_of(model: LinearModel, words: Indices) -> tuple[NDArray[np.intp], Indices]:
    """The model's listed words that are XORs of these, and their factors as `Products` has them."""
    nodes = np.arange(len(model.words.varying_bits), dtype=np.int32)
    numbers, _ = Catalogue(model.words, words.reshape(-1, 1)).find(nodes[:, None])
    is_constant = model.words.varying_bits == 0
    leaking = np.flatnonzero(((numbers != NONE) | is_constant)[model.listed].all(axis=1))
    factors = np.sort(np.where(is_constant, ONES, numbers)[model.listed[leaking]], axis=1)
    for place in range(3):  # a word that is in an XOR twice is not in it
        factors[factors[:, place] == factors[:, place + 1], place : place + 2] = ONES
    factors = np.sort(factors.astype(np.uint32), axis=1).astype(np.int32)  # with `ONES` last
    return leaking[factors[:, 0] != ONES], factors[factors[:, 0] != ONES]


class Chain:
    """Sharings that products connect, so that they share one order of their columns."""

    def __init__(self, estimator: Estimator, words: Indices) -> None:
        """`words` is groups x shares x 1."""
        self._estimator, self.words, model = estimator, words, estimator.model
        leaking, factors = _products_of(model, words)
        self._products = Products(factors, *words.shape[:2])
        self._sums = model.sums(np.append(words, NONE)[factors])
        # What the same instruction is the first to leak, in the same way, is known equally well.
        ways = np.rint(np.log2(abs(self._sums) @ model.strengths + 1) * 4).astype(np.int64)
        pools = ways << 35 | self._products.degrees << 32 | model.first_addresses[leaking]
        self._explained = estimator.explained(self._sums, pools)

    def _seen(self, means: Singles) -> Seen:
        explained = self._explained
        return Seen(self._sums @ means / explained, explained / (1 - explained) / BITS)

    @cached_property
    def _parts(self) -> tuple[NDArray[np.intp], Singles, "csr_array", Singles]:
        """For each class of each word: the word, its bits in that class, their sum in the model,
        and the part of that sum's variance that is explained."""
        from scipy.sparse import csr_array

        classes = self._estimator.model.classes(self.words.reshape(-1, 1))
        words, bits = np.nonzero(classes)
        words, kinds = np.unique([words, np.abs(classes[words, bits])], axis=1)
        masks = (np.sign(classes[words]) * (np.abs(classes[words]) == kinds[:, None])).astype(
            np.float32
        )
        counts = np.abs(masks).sum(axis=1)
        places = np.arange(len(words)), kinds - 1
        sums = csr_array((counts, places), (len(words), self._sums.shape[1]))
        explained = self._estimator.explained(sums, counts.astype(int), counts)
        return words, masks, sums, explained

    def _seen_parts(self, means: Singles) -> Parts:
        words, masks, sums, explained = self._parts
        precisions = explained / (1 - explained) / np.abs(masks).sum(axis=1)
        return Parts(words, masks, Seen(sums @ means / explained, precisions))

    @cached_property
    def overlaps(self) -> Floats:
        products = self._products
        precisions = self._seen(np.zeros(self._sums.shape[1], np.float32)).precisions
        return forecast.overlaps(products, precisions)

    @cached_property
    def column_order(self) -> ColumnOrder:
        return ColumnOrder(self._estimator, self.words[..., 0])

    def factorise(
        self,
        means: Singles,
        rng: np.random.Generator,
        rounds: int,
        stops: Callable[[], bool],
    ) -> Shares | None:
        products, seen = self._products, self._seen(means)
        particles = Particles(products, seen, self._seen_parts(means), rng)
        for temperature in itertools.islice(itertools.cycle(TEMPERATURES), rounds):
            if stops():
                break
            particles.move(STEPS, PULL, temperature)
            hot = particles.state.copy()
            for phase in COOLING:
                particles.move(*phase)
            bits, particles.state = products.with_signs(seen, particles.bits), hot
            if temperature == TEMPERATURES[-1] or products.misfit(seen, bits) < PROMISING:
                shares = self._polished(seen, bits, rng)
                if shares.misfit < FOUND:
                    return shares
        return None

    def _polished(self, seen: Seen, bits: Singles, rng: np.random.Generator) -> Shares:
        """Fits the words to each other until that no longer helps."""
        odds, misfit = 4 * bits, np.inf
        for restarts in 0, 4, *[12] * MOST_REFITS:
            self._products.refit(seen, odds, restarts, rng)
            before, misfit = misfit, self._products.misfit(seen, np.sign(odds))
            if restarts and misfit > (0.995 if misfit < PROMISING else 0.95) * before:
                break
        return Shares(odds, misfit)

    def ordered(self, shares: Shares, order: list[int], trace: Singles) -> Shares:
        """`order` has the column for each place."""
        odds = np.ascontiguousarray(shares.odds[..., order])
        if np.abs(shares.biases).min() < SURE_BIAS:
            self._mender.mend(trace, odds, np.random.default_rng(0))
        return replace(shares, odds=odds, is_ordered=True)

    @cached_property
    def _mender(self) -> Mender:
        return Mender(self._estimator, self.words, self._products, self._sums)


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
