"""The t-test on the centred product of chosen samples."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.stats.inputs import Floats, require_both_groups, require_mergeable
from masklab.stats.ttest import TwoGroupTest

MOST_POINTS = 8


def _monomials(columns: Floats) -> Floats:
    """Every product of the columns to the powers 0, 1 and 2: traces x 3^columns."""
    products = np.ones((len(columns), 1))
    for column in columns.T:
        products = (products[:, :, None] * column[:, None, None] ** np.arange(3)).reshape(
            len(columns), -1
        )
    return products


def _shifted(sums: Floats, shifts: Floats) -> Floats:
    for axis, shift in enumerate(shifts):
        binomial = np.array([[1, 0, 0], [shift, 1, 0], [shift**2, 2 * shift, 1]])
        sums = np.moveaxis(np.tensordot(binomial, sums, (1, axis)), 0, axis)
    return sums


class ProductSums:
    """The sums of all products of the points less their means, each to the power 0, 1 or 2."""

    def __init__(self, points: tuple[int, ...]) -> None:
        self._points, self.count = list(points), 0
        self.mean, self.state = np.zeros(len(points)), np.zeros((3,) * len(points))

    def update(self, traces: NDArray[Any], chosen: NDArray[np.bool_]) -> None:
        values, half = traces[:, self._points][chosen].astype(np.float64), len(self._points) // 2
        if len(values):
            mean = values[0] + (values - values[0]).mean(axis=0)
            sums = _monomials(values[:, :half] - mean[:half]).T @ _monomials(
                values[:, half:] - mean[half:]
            )
            self._absorb(len(values), mean, sums.reshape(self.state.shape))

    def merge(self, other: Self) -> None:
        if other.count:
            self._absorb(other.count, other.mean, other.state)

    def _absorb(self, count: int, mean: Floats, sums: Floats) -> None:
        self.count += count
        joint = self.mean + (mean - self.mean) * (count / self.count)
        self.state = _shifted(self.state, self.mean - joint) + _shifted(sums, mean - joint)
        self.mean = joint

    def arrays(self) -> dict[str, Floats]:
        return {"mean": self.mean, "sums": self.state}

    def product_statistics(self) -> tuple[Floats, Floats]:
        mean, square = (self.state[(power,) * self.state.ndim] / self.count for power in (1, 2))
        return np.array([mean]), np.array([square - mean**2])

    def cautious_statistics(self) -> tuple[Floats, Floats]:
        """With the larger of that variance and the delta method's, as the means are estimated."""
        mean, variance = self.product_statistics()
        each = np.eye(self.state.ndim, dtype=int)

        def moments(powers: NDArray[np.intp]) -> Floats:
            return self.state[tuple(np.moveaxis(powers, -1, 0))] / self.count

        slopes = moments(1 - each)
        change = slopes @ moments(each[:, None] + each) @ slopes - 2 * slopes @ moments(1 + each)
        return mean, variance + max(float(change), 0)


class MultivariateTTest(TwoGroupTest[ProductSums]):
    """Compare two trace groups by the centred product of 2 to 8 chosen samples, in one pass."""

    def __init__(self, points: Sequence[int]) -> None:
        super().__init__()
        self.points = tuple(int(point) for point in points)
        self.order = len(self.points)
        if not 2 <= self.order <= MOST_POINTS or min(self.points) < 0:
            raise InputError(
                f"The points are {self.points}. Give 2 to {MOST_POINTS} samples, counted from 0."
            )

    def _new_sums(self, samples: int) -> ProductSums:
        if max(self.points) >= samples:
            raise InputError(f"There is no sample {max(self.points)}: the last is {samples - 1}.")
        return ProductSums(self.points)

    def merge(self, other: Self) -> None:
        require_mergeable(self, other, "points")
        super().merge(other)

    def result(self) -> Floats:
        """Return t, shaped (1,)."""
        require_both_groups(self.counts)
        return self._welch([group.product_statistics() for group in self._groups], rounding=1e-13)

    def _cautious(self) -> Floats:
        return self._least_t([group.cautious_statistics() for group in self._groups], 1e-13)
