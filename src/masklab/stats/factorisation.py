"""Recovers groups of 32-bit words, as ±1, from noisy inner products between the groups.

Products do not change if all words have their columns put in another order, or a column negated.
So that much stays open.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute
from masklab.stats.inputs import Singles

BITS = 32
FRICTION = 3.0


@dataclass(frozen=True)
class Products:
    """All groups have one size."""

    #: Matrices x 2: the groups of each matrix's rows and columns.
    groups: NDArray[np.uint32]
    #: Matrices x rows x columns, and the inverse of each value's variance; 0 if it was not seen.
    values: Singles
    precisions: Singles

    @property
    def size(self) -> int:
        return self.values.shape[1]

    @property
    def group_count(self) -> int:
        return int(self.groups.max()) + 1

    def errors(self, bits: Singles) -> Singles:
        """For each matrix, with `bits` as groups x words x 32."""
        rows, columns = bits[self.groups.T]
        return self.values - rows @ columns.transpose(0, 2, 1)

    def misfit(self, bits: Singles) -> float:
        """The mean squared error, in variances: about 1 for the right bits."""
        squares = self.errors(bits) ** 2 * self.precisions
        return float(np.average(squares, weights=self.precisions))

    def seen_from(self, group: int, bits: Singles) -> tuple[Singles, Singles, Singles]:
        """The words that the group's are multiplied with, and the values and precisions of that."""
        parts = [
            (bits[pair[1 - side]], *(each.T if side else each for each in matrices))
            for pair, *matrices in zip(self.groups, self.values, self.precisions, strict=True)
            for side in np.flatnonzero(pair == group)
        ]
        partners, values, precisions = zip(*parts, strict=True)
        return np.vstack(partners), np.hstack(values), np.hstack(precisions)


class Particles:
    """The bits, relaxed to [-1, 1], under Langevin dynamics."""

    def __init__(self, products: Products, rng: np.random.Generator) -> None:
        self._products, self._rng = products, rng
        self._padding = -products.size % _native.PRODUCT_PADDING
        shape = (2, products.group_count, products.size + self._padding, BITS)
        self.state = np.zeros(shape, np.float32)
        self.state[0] = rng.uniform(-0.5, 0.5, shape[1:])

    @property
    def bits(self) -> Singles:
        return np.where(self.state[0, :, : self._products.size] > 0, 1, -1).astype(np.float32)

    @cached_property
    def _matrices(self) -> tuple[NDArray[np.uint32], Singles, Singles]:
        products, padding = self._products, ((0, 0), *[(0, self._padding)] * 2)
        # The relaxed bits leave an error of their own, however good a value is.
        weights = products.precisions / (1 + 1.5 * products.precisions)
        return products.groups, np.pad(products.values, padding), np.pad(weights, padding)

    @cached_property
    def _stiffness(self) -> Singles:
        """For each word, the sum of the weights of its products."""
        groups, _, weights = self._matrices
        stiffness = np.zeros(self.state.shape[1:3], np.float32)
        np.add.at(stiffness, groups[:, 0], weights.sum(axis=2))
        np.add.at(stiffness, groups[:, 1], weights.sum(axis=1))
        return stiffness.ravel()

    def move(self, steps: int, pull: float, temperature: float) -> None:
        """`pull` draws the bits to ±1, as a part of the stiffness."""
        stiffest = float(self._stiffness.max())
        # Slower, and the search crawls; faster, and it is not stable.
        time_step = 0.5 / np.sqrt(stiffest * (2.5 + 30 / self._products.size))
        friction = FRICTION * np.sqrt(self._matrices[2].max())
        dynamics = pull * self._stiffness, temperature, friction, time_step
        state, seed = self.state.reshape(2, -1, BITS), int(self._rng.integers(2**63))
        _native.move_bits(self._matrices, dynamics, state, steps, seed, compute.native())


def fit_words(
    partners: Singles,
    values: Singles,
    precisions: Singles,
    start: Singles,
    restarts: int,
    seed: int,
) -> Singles:
    """For each row of `values`, the word whose products with the partners fit it best.

    It is annealed from the signs of `start`, and given as the log-odds that each bit is +1.
    """
    squares = (partners[:, :, None] * partners[:, None]).reshape(len(partners), -1)
    couplings = (precisions @ squares).reshape(-1, BITS, BITS)
    # A flip is likely where it costs about so much, which is where annealing must start.
    hottest = 0.35 * float(couplings[:, 0, 0].mean()) + 1
    couplings[:, np.arange(BITS), np.arange(BITS)] = 0
    odds, fields = np.array(start, np.float32, order="C"), (precisions * values) @ partners
    _native.anneal_words(couplings, fields, odds, (restarts, 40, hottest, seed), compute.native())
    return odds
