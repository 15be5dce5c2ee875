"""Correlation with the Hamming distance of table[first ^ guess] from second, two known bytes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute
from masklab.stats.correlation import BYTE_VALUES, LEAST_SPREAD, inverse
from masklab.stats.inputs import Floats, checked_traces
from masklab.stats.moments import Moments
from masklab.stats.pearson import peak_places, require_products_fit

#: The kernel sums so many traces in single precision, and with more its copies leave the cache.
CHUNK_TRACES = 8192


class DistanceCorrelation:
    def __init__(self, table: NDArray[np.uint8], labellings: int, samples: int) -> None:
        require_products_fit(rows := labellings * BYTE_VALUES, samples)
        self._table, self.samples, self._moments = table.tolist(), samples, Moments(2, samples)
        #: Of the predictions: their products with each sample, and their sums and sums of squares.
        self._products, self._sums = compute.zeros((rows, samples)), np.zeros((rows, 2))
        #: What is taken off each sample, and the unit of what is left.
        self._pivot: NDArray[Any] = np.zeros(samples)
        self._unit, self._room = 1.0, np.empty((0, samples), np.float32)

    @property
    def count(self) -> int:
        return self._moments.count

    def update(
        self, traces: NDArray[Any], firsts: NDArray[np.uint8], seconds: NDArray[np.uint8]
    ) -> None:
        """Both bytes are traces x labellings."""
        array = checked_traces(traces, self.samples, self.count)
        if not self.count and len(array):
            self._pivot = array.mean(axis=0, dtype=float).astype(np.result_type(array, np.float32))
            if array.dtype == np.float64:  # which may lie beyond the range of single precision
                self._unit = float(np.abs(array).max()) or 1.0
        self._moments.update(array)
        known = np.array([firsts.T, seconds.T])
        for start in range(0, len(array), CHUNK_TRACES):
            rows = slice(start, start + CHUNK_TRACES)
            state, pairs = (self._products, self._sums), np.ascontiguousarray(known[..., rows])
            _native.add_distances(
                state, self._centred(array[rows]), pairs, self._table, compute.native()
            )

    def _centred(self, traces: NDArray[Any]) -> NDArray[np.float32]:
        # Fresh pages would cost more than the subtraction.
        if len(self._room) < len(traces):
            self._room = np.empty(traces.shape, np.float32)
        room = self._room[: len(traces)]
        if traces.dtype == np.float64:
            return np.divide(traces - self._pivot, self._unit, out=room, casting="unsafe")
        return np.subtract(traces, self._pivot, out=room, casting="unsafe")

    def _standardising(self) -> tuple[Floats, Floats, Floats]:
        """The samples' means and scales, in the units of the products, and the rows' scales."""
        sums, squares = self._sums.T
        spreads = np.sqrt(self.count * self._moments.central(2)) / self._unit
        by_row = inverse(np.sqrt((squares - sums**2 / self.count).clip(0)), LEAST_SPREAD)
        return (self._moments.mean - self._pivot) / self._unit, inverse(spreads, 0), by_row

    def result(self, labelling: int) -> Floats:
        """ρ, shaped (guesses, samples)."""
        rows = slice(labelling * BYTE_VALUES, (labelling + 1) * BYTE_VALUES)
        means, scales, by_row = self._standardising()
        covariances = self._products[rows] - np.outer(self._sums[rows, 0], means)
        return covariances * by_row[rows, None] * scales

    def peaks(self) -> tuple[Floats, NDArray[np.intp]]:
        """For each labelling's guesses in turn: the strongest ρ, and the sample that has it."""
        (means, scales, by_row), sums = self._standardising(), self._sums[:, 0].copy()
        places = peak_places(self._products, sums, means, scales)
        covariances = self._products[np.arange(len(places)), places] - sums * means[places]
        return covariances * by_row * scales[places], places
