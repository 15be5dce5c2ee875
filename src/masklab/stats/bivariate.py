"""The second-order t-test on the centred product of every pair of samples."""

import threading
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute
from masklab.stats.inputs import Floats, require_both_groups
from masklab.stats.moments import Moments
from masklab.stats.ttest import TwoGroupTest

#: Samples readied for a kernel at once, unless that is fewer traces than pay for a merge.
CHUNK_SAMPLES = 1 << 20
FEWEST_TRACES = 2048
MOST_HELD_BYTES = 64 << 20
#: Matrices of all pairs alive at once in a two-halves test, temporaries included.
PEAK_MATRICES = 32


def require_pairs_fit(samples: int) -> None:
    most = int((compute.MEMORY_LIMIT / 8 / PEAK_MATRICES) ** 0.5)
    compute.require_memory(
        8 * PEAK_MATRICES * samples**2,
        f"A bivariate test of all pairs of {samples:,} samples",
        f"Choose a region of at most {most:,} samples, such as one AND.",
    )


_scratch = threading.local()


def _buffers(traces: int, samples: int) -> tuple[Floats, Floats]:
    """For the values and squares of the traces, and for their three matrices of sums.

    Kept between calls: fresh pages would cost as much as a matrix product.
    """
    middle = 2 * traces * samples
    size = middle + 3 * samples**2
    if len(getattr(_scratch, "buffer", ())) < size:
        _scratch.buffer = np.empty(size)
    first, second = _scratch.buffer[:middle], _scratch.buffer[middle:size]
    return first.reshape(2, traces, samples), second.reshape(3, samples, samples)


def _chunks(rows: NDArray[Any], samples: int) -> list[NDArray[Any]]:
    return np.array_split(rows, -(-len(rows) // max(CHUNK_SAMPLES // samples, FEWEST_TRACES)))


class PairSums:
    """With x and y two samples less their means: the sums of xy, x²y and x²y²."""

    def __init__(self, samples: int) -> None:
        self.count = 0
        self.mean = np.zeros(samples)
        self.state: Floats = compute.zeros((3, samples, samples))
        #: The traces so far, while the sums of x²y are still to be made from them.
        self._held: NDArray[Any] | None = None

    def update(self, traces: NDArray[Any], chosen: NDArray[np.bool_]) -> None:
        rows = np.flatnonzero(chosen)
        if not len(rows):
            return
        if not self.count and len(rows) * traces[0].nbytes <= MOST_HELD_BYTES:
            self._start(traces[rows])
            return
        self._complete()
        for chunk in _chunks(rows, traces.shape[1]):
            part = traces[chunk[0] : chunk[-1] + 1], chunk - chunk[0]
            if traces.dtype != np.int16 or not self._add_codes(*part):
                self._add_floats(*part)

    def merge(self, other: Self) -> None:
        if other.count:
            self._complete()
            other._complete()
            self._absorb(other.count, other.mean, other.state)

    def _start(self, traces: NDArray[Any]) -> None:
        """x²y is half of the work, and serves only to move the mean. So it waits until there are
        more traces, and a test of one batch does without it."""
        moments = Moments(2, traces.shape[1])
        moments.update(traces)
        self.count, self.mean, self._held = len(traces), moments.mean.copy(), traces
        for values, squares, product in self._centred(traces):
            self.state[0] += np.matmul(values.T, values, out=product)
            self.state[2] += np.matmul(squares.T, squares, out=product)

    def _complete(self) -> None:
        if self._held is not None:
            for values, squares, product in self._centred(self._held):
                self.state[1] += np.matmul(squares.T, values, out=product)
            self._held = None

    def _centred(self, traces: NDArray[Any]) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Chunks of the traces less the mean, their squares, and room for a matrix product."""
        for chunk in _chunks(traces, traces.shape[1]):
            (values, squares), products = _buffers(*chunk.shape)
            values[:] = chunk
            values -= self.mean
            yield values, np.square(values, out=squares), products[0]

    def _add_codes(self, traces: NDArray[np.int16], rows: NDArray[np.intp]) -> bool:
        """In exact integers. It gives up without AVX2, and on codes over 12 bits."""
        own = self.count, self.mean, self.state
        if not _native.add_code_pairs(own, traces, rows, compute.native()):
            return False
        self.count += len(rows)
        return True

    def _add_floats(self, traces: NDArray[Any], rows: NDArray[np.intp]) -> None:
        mean = np.empty_like(self.mean)
        buffer, sums = _buffers(len(rows), len(mean))
        _native.centre(traces, rows, mean, buffer, compute.native())
        values, squares = buffer
        np.matmul(values.T, values, out=sums[0])
        np.matmul(squares.T, values, out=sums[1])
        np.matmul(squares.T, squares, out=sums[2])
        self._absorb(len(rows), mean, sums)

    def _absorb(self, count: int, mean: Floats, sums: Floats) -> None:
        own = self.count, self.mean, self.state
        _native.merge_pairs(own, (count, mean, sums), compute.native())
        self.count += count

    def arrays(self) -> dict[str, Floats]:
        self._complete()
        return {"mean": self.mean, "sums": self.state}

    def product_statistics(self) -> tuple[Floats, Floats]:
        mean = self.state[0] / self.count
        return mean, self.state[2] / self.count - mean**2


class BivariateTTest(TwoGroupTest[PairSums]):
    """Compare two trace groups by the covariance of each pair of samples, in one pass.

    Memory grows with the square of the samples, of which there may be 4,096.
    """

    order = 2

    def _new_sums(self, samples: int) -> PairSums:
        require_pairs_fit(samples)
        return PairSums(samples)

    def result(self) -> Floats:
        """Return t, shaped (samples, samples). The diagonal is the univariate test of order 2."""
        require_both_groups(self.counts)
        return self._welch([group.product_statistics() for group in self._groups], rounding=1e-13)

    def _cautious(self) -> Floats:
        return self._least_t([group.product_statistics() for group in self._groups], 1e-13)
