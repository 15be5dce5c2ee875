"""Welch's t-test at orders 1 to 8, after Schneider and Moradi (CHES 2015)."""

from abc import ABC, abstractmethod
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from masklab import compute
from masklab.errors import InputError
from masklab.stats import power
from masklab.stats.inputs import (
    Floats,
    checked_groups,
    checked_traces,
    require_both_groups,
    require_mergeable,
)
from masklab.stats.moments import Moments

MAX_ORDER = 8
#: Floats for each sample and order at the peak of a two-halves test, temporaries included.
PEAK_FLOATS = 18


def require_moments_fit(order: int, samples: int) -> None:
    compute.require_memory(
        8 * PEAK_FLOATS * order * samples,
        f"A t-test of order {order} on {samples:,} samples",
        "Choose a shorter region or a lower order.",
    )


class GroupSums(Protocol):
    count: int

    def update(self, traces: NDArray[Any], chosen: NDArray[np.bool_]) -> None: ...
    def merge(self, other: Self) -> None: ...
    def arrays(self) -> dict[str, Floats]:
        """Views of all that it has summed, to store it or to fill it again."""


Sums = TypeVar("Sums", bound=GroupSums)


class TwoGroupTest(ABC, Generic[Sums]):
    """The part of a t-test that does not depend on which statistic it compares."""

    order: int

    def __init__(self) -> None:
        self.samples: int | None = None
        self._groups: list[Sums] = []

    @abstractmethod
    def _new_sums(self, samples: int) -> Sums: ...

    def _prepare(self, samples: int) -> None:
        if self.samples is None:
            self._groups = [self._new_sums(samples), self._new_sums(samples)]
            self.samples = samples

    @property
    def counts(self) -> tuple[int, int]:
        """The traces seen in each group."""
        return (self._groups[0].count, self._groups[1].count) if self._groups else (0, 0)

    def update(self, traces: ArrayLike, groups: ArrayLike) -> None:
        """Add traces (n, samples) labelled by groups (n,): 0 fixed, 1 random.

        A rejected batch raises ValueError and changes nothing.
        """
        array = checked_traces(traces, self.samples)
        in_second = checked_groups(groups, len(array))
        self._prepare(array.shape[1])
        self._groups[0].update(array, ~in_second)
        self._groups[1].update(array, in_second)

    def merge(self, other: Self) -> None:
        """Absorb an accumulator fed different traces."""
        require_mergeable(self, other, "order")
        if other.samples is not None:
            self._prepare(other.samples)
            for own, theirs in zip(self._groups, other._groups, strict=True):
                own.merge(theirs)

    def _welch(self, statistics: list[tuple[Floats, Floats]], rounding: float) -> Floats:
        """From each group's mean and variance. Means within `rounding` of each other are equal."""
        (mean0, variance0), (mean1, variance1) = statistics
        count0, count1 = self.counts
        if min(count0, count1) < 2:
            return np.full_like(mean0, np.nan)
        difference = mean0 - mean1
        difference[np.abs(difference) <= rounding * np.abs(mean0)] = 0
        error = np.sqrt(np.maximum(variance0, 0) / count0 + np.maximum(variance1, 0) / count1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return difference / error

    def _least_t(self, statistics: list[tuple[Floats, Floats]], rounding: float) -> Floats:
        """The nearer to 0 of Welch's t and of Student's, which pools the groups' variances.

        With skewed noise and unequal groups, each has a heavy tail on the side where the other
        has a light one.
        """
        (mean0, variance0), (mean1, variance1) = statistics
        count0, count1 = self.counts
        pooled = (count0 * variance0 + count1 * variance1) / (count0 + count1)
        student = self._welch([(mean0, pooled), (mean1, pooled)], rounding)
        return nearer_to_zero(self._welch(statistics, rounding), student)


def nearer_to_zero(one: Floats, other: Floats) -> Floats:
    return np.where(np.abs(other) < np.abs(one), other, one)


class TTest(TwoGroupTest[Moments]):
    """Compare two trace groups, sample by sample, in one pass.

    Order 1 compares means, order 2 variances, and higher orders standardised moments. Memory
    grows with samples * order, never with trace count. Batching affects only rounding. A small
    |t| does not prove security.
    """

    def __init__(self, order: int = 1) -> None:
        if not isinstance(order, int | np.integer) or not 1 <= order <= MAX_ORDER:
            raise InputError(f"The order is {order!r}. Give one from 1 to {MAX_ORDER}.")
        super().__init__()
        self.order = int(order)

    def _new_sums(self, samples: int) -> Moments:
        require_moments_fit(self.order, samples)
        return Moments(2 * self.order, samples)

    def result(self) -> Floats:
        """Return t, shaped (order, samples): group 0 less group 1.

        It is NaN where a sample gives no evidence, as a constant one does, and infinite where a
        sample is constant within each group but differs between them.
        """
        require_both_groups(self.counts)
        return np.stack(
            [
                self._welch(
                    [_statistic(group, order) for group in self._groups],
                    rounding=0 if order == 1 else 1e-13,
                )
                for order in range(1, self.order + 1)
            ]
        )

    def _cautious(self) -> Floats:
        """Like `result`, but no larger than chance allows for coarse or skewed noise too."""
        return np.stack(
            [
                self._least_t(
                    [_cautious_statistic(group, order) for group in self._groups],
                    rounding=0 if order == 1 else 1e-13,
                )
                for order in range(1, self.order + 1)
            ]
        )

    def _tail_weight(self, order: int) -> float:
        """How much more this order's statistic varies than if Gaussian, at a typical sample."""
        with np.errstate(divide="ignore", invalid="ignore"):
            variances = [
                _statistic(group, order)[1] / group.central(2) ** (order if order < 3 else 0)
                for group in self._groups
            ]
        weights = np.mean(variances, axis=0)
        weights = weights[np.isfinite(weights)]
        return max(
            float(np.median(weights) if len(weights) else 0) / power.gaussian_variance(order), 1.0
        )


def _statistic(moments: Moments, order: int) -> tuple[Floats, Floats]:
    """The mean and the variance of the preprocessed traces of this order."""
    if order == 1:
        return moments.mean, moments.central(2)
    mean = moments.central(order)
    variance = moments.central(2 * order) - mean**2
    if order == 2:
        return mean, variance
    with np.errstate(divide="ignore", invalid="ignore", under="ignore"):
        scale = moments.central(2) ** order
        return mean / np.sqrt(scale), variance / scale


def _cautious_statistic(moments: Moments, order: int) -> tuple[Floats, Floats]:
    """With the larger of that variance and the delta method's.

    Above order 2, the usual one treats the mean and σ as known. For Gaussian noise that errs on
    the safe side; for noise of two values it is a quarter of the truth.
    """
    mean, variance = _statistic(moments, order)
    if order < 3:
        return mean, variance
    with np.errstate(divide="ignore", invalid="ignore", under="ignore"):
        sigma = np.sqrt(moments.central(2))
        m = {p: moments.central(p) / sigma**p for p in {3, 4, *range(order - 1, order + 3)}}
    # A trace's influence on the standardised moment is z^k - a·z - b·z².
    a, b = order * m[order - 1], order / 2 * mean
    covariances = a * m[order + 1] + b * (m[order + 2] - mean) - a * b * m[3]
    return mean, np.maximum(variance, variance + a**2 + b**2 * (m[4] - 1) - 2 * covariances)
