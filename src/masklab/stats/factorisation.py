"""Recovers groups of 32-bit words, as ±1, from noisy sums of the products of their bits.

Those do not change if all words have their columns put in another order. So that much stays open.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute
from masklab.stats.inputs import Integers, Singles

BITS, MOST_FACTORS = 32, 4
#: Fills up a product of fewer words.
ONES = -1
#: Two groups get a matrix of their products once this part of it is known.
DENSE = 1 / 8
#: Relaxed bits leave a product this much variance of their own, however well it is known.
RELAXATION = 1.5
#: The dynamics leave out scattered products that are less precise than this.
LEAST_PRECISION = 0.002
FRICTION = 0.8


class Seen(NamedTuple):
    """For each product: an estimate, and the inverse of its variance."""

    values: Singles
    precisions: Singles


class Parts(NamedTuple):
    """Sums of some of the bits of single words."""

    words: NDArray[np.intp]
    #: Parts x 32: the factor of each bit.
    masks: Singles
    seen: Seen


class Products:
    def __init__(self, factors: Integers, groups: int, size: int) -> None:
        """`factors` is products x 4: distinct words, numbered through, and then `ONES`."""
        self.factors, self.groups, self.size = factors, groups, size
        self.degrees = (factors != ONES).sum(axis=1)

    def of(self, bits: Singles, factors: Integers) -> Singles:
        """Bit by bit, for these rows of factors. `bits` is groups x words x 32."""
        words = np.vstack([bits.reshape(-1, BITS), np.ones(BITS, np.float32)])
        products = words[factors[..., 0]]
        for place in range(1, factors.shape[-1]):
            if (factors[..., place] != ONES).any():
                products *= words[factors[..., place]]
        return products

    def misfit(self, seen: Seen, bits: Singles) -> float:
        """The mean squared error of the products of two, in variances: 1 for the right bits."""
        values, precisions = (each[self.degrees == 2] for each in seen)
        errors = values - self.of(bits, self.factors[self.degrees == 2, :2]).sum(axis=1)
        return float(np.average(errors**2 * precisions, weights=np.minimum(precisions, 1)))

    def with_signs(self, seen: Seen, bits: Singles) -> Singles:
        """A product of two is the same if a column is negated, but a word's own sum is not."""
        is_single = self.degrees == 1
        alone = bits.reshape(-1, BITS)[self.factors[is_single, 0]]
        # The estimate of a sum that hardly shows can be huge, and must not outvote the rest.
        trust = np.sqrt(np.minimum(seen.precisions[is_single], 1))
        signs = np.linalg.lstsq(alone * trust[:, None], seen.values[is_single] * trust, rcond=None)
        return np.where(signs[0] < 0, -bits, bits)

    @cached_property
    def by_word(self) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """For each group, as words x products: each one's number or -1, and its other factors."""
        numbers, places = np.nonzero(self.factors != ONES)
        order = np.argsort(self.factors[numbers, places], kind="stable")
        numbers, places = numbers[order], places[order]
        words = self.factors[numbers, places]
        columns = np.arange(len(words)) - np.searchsorted(words, words)
        table = np.full((self.groups * self.size, columns.max() + 1, MOST_FACTORS), ONES)
        others = self.factors[numbers][np.arange(MOST_FACTORS) != places[:, None]]
        table[words, columns] = np.column_stack([numbers, others.reshape(len(words), -1)])
        groups = (rows[:, (rows[..., 0] >= 0).any(axis=0)] for rows in np.split(table, self.groups))
        return [(rows[..., 0], rows[..., 1:]) for rows in groups]

    def refit(self, seen: Seen, odds: Singles, restarts: int, rng: np.random.Generator) -> None:
        """Fits each word anew to the others. `odds`, which it changes, are groups x words x 32: the
        log-odds that each bit is +1."""
        for group, (numbers, others) in enumerate(self.by_word):
            partners = self.of(np.tanh(odds / 2), others)
            precisions = seen.precisions[numbers] * (numbers >= 0)
            precisions /= 1 + precisions * (BITS - np.einsum("wpb,wpb->wp", partners, partners))
            weighted = (partners * precisions[..., None]).swapaxes(1, 2)
            fields = (weighted @ seen.values[numbers, None])[..., 0]
            Energies.of(weighted @ partners, fields).anneal(odds[group], restarts, rng)


class Energies(NamedTuple):
    """For each of some words x, the energy xᵀJx / 2 - bᵀx."""

    couplings: Singles
    fields: Singles
    #: The temperature from which to anneal.
    hottest: float

    @classmethod
    def of(cls, couplings: Singles, fields: Singles) -> "Energies":
        hottest = 0.35 * float(np.median(couplings[:, 0, 0])) + 1
        couplings[:, np.arange(BITS), np.arange(BITS)] = 0  # x² is 1 whatever the bit
        return cls(couplings, fields, hottest)

    def anneal(self, odds: Singles, restarts: int, rng: np.random.Generator) -> None:
        """From the signs of `odds` to the log-odds that each bit is +1, in place."""
        annealing = restarts, self.hottest, int(rng.integers(2**63))
        _native.anneal_words(self.couplings, self.fields, odds, annealing, compute.native())


def _in_two_sides(
    factors: NDArray[np.intp], words: int
) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Cuts each product into two sides of one or two words, so that few different pairs occur.

    `words` fills up short products. It returns the pairs, and each product's sides: words, or pairs
    numbered after those. The higher comes first.
    """
    cuts = factors[:, [[[0, 1], [2, 3]], [[0, 2], [1, 3]], [[0, 3], [1, 2]]]] @ [words + 1, 1]
    _, kinds, counts = np.unique(cuts, return_inverse=True, return_counts=True)
    costs = np.where(cuts % (words + 1) == words, 0, 1 / counts[kinds.reshape(cuts.shape)])
    costs[cuts // (words + 1) == words] = np.inf  # a side with no word
    first, second = np.divmod(
        cuts[np.arange(len(cuts)), costs.sum(axis=2).argmin(axis=1)], words + 1
    )
    is_pair = second != words
    pairs, numbers = np.unique(
        np.column_stack([first[is_pair], second[is_pair]]), axis=0, return_inverse=True
    )
    first[is_pair] = words + numbers.ravel()
    return pairs.astype(np.uint32), np.sort(first)[:, ::-1].astype(np.uint32)


class Particles:
    """The bits, relaxed to [-1, 1], under Langevin dynamics."""

    def __init__(
        self, products: Products, seen: Seen, parts: Parts, rng: np.random.Generator
    ) -> None:
        self._products, self._rng = products, rng
        groups, size = products.groups, products.size + -products.size % _native.PRODUCT_PADDING
        weights = seen.precisions / (1 + RELAXATION * seen.precisions)
        in_groups, words = np.divmod(products.factors, products.size)
        pairs = np.where(products.degrees == 2, in_groups[:, 0] * groups + in_groups[:, 1], -1)
        kinds, counts = np.unique(pairs, return_counts=True)
        kinds = kinds[(kinds >= 0) & (counts >= DENSE * products.size**2)]
        is_dense = np.isin(pairs, kinds)
        matrices = np.zeros((2, len(kinds), size, size), np.float32)
        places = np.searchsorted(kinds, pairs[is_dense]), words[is_dense, 0], words[is_dense, 1]
        matrices[0][places], matrices[1][places] = seen.values[is_dense], weights[is_dense]
        self._dense = (
            np.column_stack(np.divmod(kinds, groups)).astype(np.uint32),
            matrices[0],
            matrices[1],
        )
        is_kept = ~is_dense & (products.degrees > 1) & (seen.precisions > LEAST_PRECISION)
        # The masks of the parts follow the words, and never move.
        masks, mask_rows = np.unique(parts.masks, axis=0, return_inverse=True)
        moving, count = groups * size, groups * size + len(masks)
        rows = np.where(products.factors == ONES, count, in_groups * size + words)
        pairs, sides = _in_two_sides(rows[is_kept], count)
        of_parts = [
            moving + mask_rows.ravel(),
            parts.words // products.size * size + parts.words % products.size,
        ]
        sides = np.vstack([sides, np.column_stack(of_parts).astype(np.uint32)])
        part_weights = parts.seen.precisions / (1 + RELAXATION * parts.seen.precisions)
        order = np.argsort(sides[:, 0], kind="stable")
        self._scattered = (
            pairs,
            sides[order],
            np.append(seen.values[is_kept], parts.seen.values)[order],
            np.append(weights[is_kept], part_weights)[order],
        )

        of_pairs = weights * (products.degrees == 2)
        self._stiffness, squares = (
            np.bincount(rows[:, :2].ravel(), each.repeat(2), count + 1)[:moving].astype(np.float32)
            for each in (of_pairs, of_pairs**2)
        )
        #: The noise in the forces on a bit, which sets the temperature at which the bits melt.
        self.unit = float(np.sqrt(np.median(squares[squares > 0])))
        self.state = np.zeros((2, count, BITS), np.float32)
        self.state[0] = np.vstack([rng.uniform(-0.5, 0.5, (moving, BITS)), masks])

    @property
    def bits(self) -> Singles:
        """Groups x words x 32."""
        padded = self.state[0, : len(self._stiffness)].reshape(self._products.groups, -1, BITS)
        return np.where(padded[:, : self._products.size] > 0, 1, -1).astype(np.float32)

    def move(self, steps: int, pull: float, temperature: float) -> None:
        """`pull` draws the bits to ±1, as a part of the stiffness. `temperature` is in `unit`s."""
        stiffest = float(self._stiffness.max())
        # With shorter steps the search crawls, and with longer ones it is not stable.
        time_step = 0.5 / np.sqrt(stiffest * (2.5 + 30 / self._products.size))
        friction = FRICTION * 0.12 * np.sqrt(stiffest)
        dynamics = pull * self._stiffness, temperature * self.unit, friction, time_step
        steps_and_seed = steps, int(self._rng.integers(2**63))
        _native.move_bits(
            self._dense, self._scattered, dynamics, self.state, steps_and_seed, compute.native()
        )
