"""Pearson's correlation of each sample with any predictions."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from masklab import _native, compute
from masklab.errors import InputError
from masklab.stats.correlation import inverse
from masklab.stats.inputs import Floats, checked_traces, require_mergeable

#: So many values of both arrays together are turned into floats at once.
CHUNK_VALUES = 1 << 23
#: A spread of this part of the values themselves is only rounding.
ROUNDING = 1e-13


def require_products_fit(hypotheses: int, samples: int) -> None:
    compute.require_memory(
        16 * hypotheses * samples,
        f"The correlation of {hypotheses:,} predictions with {samples:,} samples",
        "Take fewer samples with --samples, or fewer --columns.",
    )


def peak_places(products: Floats, sums: Floats, means: Floats, scales: Floats) -> NDArray[np.intp]:
    """For each row, the sample with the largest |scale · (product - the row's sum · mean)|."""
    places = np.empty(len(products), np.uint32)
    _native.peak_columns(products, sums, np.stack([means, scales]), places, compute.native())
    return places.astype(np.intp)


class _Side:
    """The means of some columns, and their sums of squares about those."""

    def __init__(self, columns: int) -> None:
        self.mean, self.squares = np.zeros((2, columns))

    def absorb(self, mean: Floats, squares: Floats, own: int, other: int) -> Floats:
        """Returns the row that makes up for moving both parts to their joint mean."""
        step = mean - self.mean
        self.mean += step * (other / (own + other))
        step *= math.sqrt(own * other / (own + other))
        self.squares += squares + step**2
        return step

    def scales(self, count: int) -> Floats:
        spreads = np.sqrt(self.squares)
        return inverse(spreads, 0) * (spreads > ROUNDING * np.abs(self.mean) * math.sqrt(count))


class Correlation:
    """Pearson's correlation of each sample with each of some predictions, in one pass.

    Memory grows with predictions * samples, never with trace count. Batching affects only rounding.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> predictions = rng.integers(0, 9, (500, 4))
        >>> traces = rng.normal(size=(500, 20))
        >>> traces[:, 7] += predictions[:, 2]
        >>> correlation = masklab.Correlation()
        >>> correlation.update(traces, predictions)
        >>> np.argwhere(correlation.result() > 0.5).tolist()
        [[2, 7]]
    """

    def __init__(self) -> None:
        self.count = 0
        self.samples: int | None = None
        self._shape: tuple[int, ...] | None = None

    def _prepare(self, shape: tuple[int, ...], samples: int) -> None:
        if self._shape is None:
            require_products_fit(hypotheses := math.prod(shape), samples)
            self._shape, self.samples = shape, samples
            self._sides = _Side(hypotheses), _Side(samples)
            self._products = compute.zeros((hypotheses, samples))
        elif shape != self._shape:
            raise InputError(
                f"These predictions are shaped {shape}, the earlier ones {self._shape}."
            )

    def update(self, traces: ArrayLike, predictions: ArrayLike) -> None:
        """Add traces (n, samples) with their predictions, (n,) or (n, ...), such as one a guess.

        A rejected batch raises ValueError and changes nothing.
        """
        array, values = checked_traces(traces, self.samples, self.count), np.asarray(predictions)
        is_sound = values.shape[:1] == array.shape[:1] and values.dtype.kind in "biuf"
        if not is_sound or 0 in values.shape[1:] or not np.isfinite(values).all():
            raise InputError(
                f"There are {len(array)} traces, and {values.dtype} predictions shaped "
                f"{values.shape}. Give finite numbers for each trace."
            )
        self._prepare(values.shape[1:], array.shape[1])
        values = values.reshape(len(values), len(self._products))
        step = max(CHUNK_VALUES // sum(self._products.shape), 256)
        for start in range(0, len(array), step):
            parts = values[start : start + step], array[start : start + step]
            centred = [self._centred(*each) for each in zip(parts, self._sides, strict=True)]
            self._products += centred[0].T @ centred[1]
            self.count += len(parts[0])

    def _centred(self, part: NDArray[np.generic], side: _Side) -> Floats:
        rows = np.empty((len(part) + 1, part.shape[1]))
        rows[:-1] = part
        rows[:-1] -= (mean := rows[:-1].mean(axis=0))
        rows[-1] = side.absorb(
            mean, np.einsum("ns,ns->s", rows[:-1], rows[:-1]), self.count, len(part)
        )
        return rows

    def merge(self, other: Self) -> None:
        """Absorb an accumulator fed different traces."""
        require_mergeable(self, other)
        if other._shape is not None and other.samples and other.count:
            self._prepare(other._shape, other.samples)
            steps = [
                own.absorb(side.mean, side.squares, self.count, other.count)
                for own, side in zip(self._sides, other._sides, strict=True)
            ]
            self._products += other._products + np.outer(steps[0], steps[1])
            self.count += other.count

    def _rows(self, rows: slice) -> Floats:
        by_row, by_sample = (side.scales(self.count) for side in self._sides)
        return self._products[rows] * by_row[rows, None] * by_sample

    def _peaks(self) -> tuple[Floats, NDArray[np.intp]]:
        """For each prediction, its strongest ρ and the sample that has it."""
        by_row, by_sample = (side.scales(self.count) for side in self._sides)
        places = peak_places(self._products, np.zeros_like(by_row), by_sample, by_sample)
        return self._products[np.arange(len(places)), places] * by_row * by_sample[places], places

    def result(self) -> Floats:
        """Return ρ, shaped (..., samples). A constant sample or prediction is no evidence: 0."""
        if not self.count or self._shape is None:
            raise InputError("There are no traces yet. Add some with update.")
        return self._rows(slice(None)).reshape(*self._shape, -1)
