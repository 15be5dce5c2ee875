"""Correlates predictions with the centred product of every pair of samples.

The products of all pairs, summed over the traces of one class, are a matrix product. So where the
predictions depend on a class alone, the pairs are never written out trace by trace.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.stats.correlation import LEAST_SPREAD, inverse
from masklab.stats.inputs import Floats, Singles

MOST_SAMPLES = 4096
#: The pairs of so many first samples, and so many second ones, are held at once.
BAND, WIDTH = 16, 1024
CHUNK_TRACES = 2048
#: Larger tables of samples lie in a temporary file.
MOST_HELD_BYTES = 256 << 20
#: For some traces: their predictions, traces x hypotheses.
Predict = Callable[[slice], NDArray[Any]]


def require_pairs_fit(samples: int) -> None:
    if samples > MOST_SAMPLES:
        raise InputError(
            f"CPA of order 2 tries all pairs of at most {MOST_SAMPLES:,} samples, and these traces "
            f"have {samples:,}. Choose a window with --samples or --region."
        )


class Found(NamedTuple):
    #: Hypotheses x samples: the largest |ρ| of each sample with any partner, or with itself.
    by_sample: Singles
    #: For each hypothesis: its strongest ρ, and the two samples that have it.
    rho: Floats
    pairs: NDArray[np.intp]


def new_table(shape: tuple[int, int], dtype: type, resources: ExitStack) -> NDArray[Any]:
    if shape[0] * shape[1] * np.dtype(dtype).itemsize <= MOST_HELD_BYTES:
        return np.empty(shape, dtype)
    file = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


class PairSearch:
    def __init__(self, standardised: Singles, resources: ExitStack) -> None:
        """Each sample of the traces has mean 0, and is about 1 in size."""
        self._values, self._resources = standardised, resources
        self._sorted: Singles | None = None
        count, samples = standardised.shape
        sums, squares = np.zeros((2, samples, samples))
        for rows in self._chunks():
            sums += (values := standardised[rows]).T @ values
            squares += (values := values**2).T @ values
        spreads = np.sqrt((squares - sums**2 / count).clip(0))
        # Below this, single precision cannot tell a product from a constant.
        self._scales = (inverse(spreads, 0) * (spreads > 3e-3 * np.sqrt(squares))).astype(
            np.float32
        )

    def _chunks(self) -> Iterator[slice]:
        starts = range(0, len(self._values), CHUNK_TRACES)
        return (slice(start, start + CHUNK_TRACES) for start in starts)

    def _blocks(self) -> Iterator[tuple[slice, slice]]:
        samples = self._values.shape[1]
        for first in range(0, samples, BAND):
            for second in range(first, samples, WIDTH):
                yield slice(first, first + BAND), slice(second, second + WIDTH)

    def by_class(self, labels: NDArray[np.uint8], table: Floats) -> Found:
        """`table` is hypotheses x classes."""
        counts, order = (
            np.bincount(labels, minlength=table.shape[1]),
            np.argsort(labels, kind="stable"),
        )
        centred = table - (table @ counts / len(labels))[:, None]
        weights = centred * inverse(np.sqrt(centred**2 @ counts), LEAST_SPREAD)[:, None]
        if self._sorted is None:
            self._sorted = new_table(
                (len(labels), self._values.shape[1]), np.float32, self._resources
            )
        for rows in self._chunks():
            self._sorted[rows] = self._values[order[rows]]
        classes = [rows for rows in np.split(self._sorted, np.cumsum(counts)[:-1]) if len(rows)]
        of_classes = weights[:, counts > 0].astype(np.float32)
        room = np.empty(len(classes) * BAND * WIDTH, np.float32)

        def covariances(firsts: slice, seconds: slice) -> Singles:
            shape = len(classes), *self._scales[firsts, seconds].shape
            sums = room[: np.prod(shape)].reshape(shape)
            for rows, total in zip(classes, sums, strict=True):
                np.matmul(rows[:, firsts].T, rows[:, seconds], out=total)
            return of_classes @ sums.reshape(len(sums), -1)

        return self._search(covariances, lambda rows: weights.T[labels[rows]])

    def by_trace(self, predict: Predict) -> Found:
        """For predictions of any kind. It is slower by about the traces of a class."""
        count = len(self._values)
        mean = sum(predict(rows).sum(axis=0, dtype=float) for rows in self._chunks()) / count
        squares = sum(((predict(rows) - mean) ** 2).sum(axis=0) for rows in self._chunks())
        scales = inverse(np.sqrt(squares), LEAST_SPREAD)
        with ExitStack() as resources:
            weights = new_table((count, len(scales)), np.float32, resources)
            for rows in self._chunks():
                weights[rows] = (predict(rows) - mean) * scales

            def covariances(firsts: slice, seconds: slice) -> Any:
                parts = ((self._values[rows], weights[rows]) for rows in self._chunks())
                return sum(
                    part.T
                    @ (values[:, firsts, None] * values[:, None, seconds]).reshape(len(part), -1)
                    for values, part in parts
                )

            return self._search(covariances, lambda rows: (predict(rows) - mean) * scales)

    def _search(self, covariances: Callable[[slice, slice], Singles], weights: Predict) -> Found:
        """`weights` are the predictions, centred and of length 1."""
        hypotheses = weights(slice(1)).shape[1]
        by_sample = np.zeros((hypotheses, self._values.shape[1]), np.float32)
        for firsts, seconds in self._blocks():
            scales = self._scales[firsts, seconds]
            rho = covariances(firsts, seconds).reshape(hypotheses, *scales.shape)
            np.abs(np.multiply(rho, scales, out=rho), out=rho)
            for samples, axis in (firsts, 2), (seconds, 1):
                np.maximum(by_sample[:, samples], rho.max(axis=axis), out=by_sample[:, samples])
        return Found(by_sample, *self._at_best_pairs(by_sample, weights))

    def _at_best_pairs(
        self, by_sample: Singles, weights: Predict
    ) -> tuple[Floats, NDArray[np.intp]]:
        """Both samples of the best pair have its |ρ|. Its sign and last digits are found anew."""
        firsts = by_sample.argmax(axis=1)
        sums = np.zeros(by_sample.shape)
        for rows in self._chunks():
            sums += (weights(rows) * self._values[rows][:, firsts]).T @ self._values[rows]
        rho = sums * self._scales[firsts]
        seconds = np.abs(rho).argmax(axis=1)
        return rho[np.arange(len(rho)), seconds], np.sort(np.column_stack([firsts, seconds]))
