"""The second-order t-test on the centred product of every pair of samples."""

import threading
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute
from masklab.stats.inputs import Floats, require_both_groups
from masklab.stats.moments import Moments
from masklab.stats.ttest import TwoGroupTest

#: Traces turned into floats at once.
CHUNK_SAMPLES = 1 << 22
FEWEST_TRACES = 2048
#: Pairs recentred at once, so that the temporaries stay in cache.
BLOCK_PAIRS = 1 << 14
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


def _buffer(traces: int, samples: int) -> Floats:
    """Kept between calls: fresh pages would cost as much as a matrix product."""
    size = 2 * traces * samples
    if len(getattr(_scratch, "buffer", ())) < size:
        _scratch.buffer = np.empty(size)
    return _scratch.buffer[:size].reshape(2, traces, samples)


def _sum_codes(traces: NDArray[np.int16], rows: NDArray[np.intp], sums: Floats) -> Floats | None:
    """Fills the sums about the mean, which it returns; or gives up, for codes over 12 bits."""
    moments = Moments(2, traces.shape[1])
    moments.update(traces, np.bincount(rows, minlength=len(traces)) > 0)
    pivots = np.rint(moments.mean).astype(np.int16)
    if not _native.sum_pairs(traces, rows, pivots, sums, compute.native()):
        return None
    _recentre(sums, len(rows), pivots - moments.mean, to_mean=True)
    return moments.mean


def _sum_floats(traces: NDArray[Any], rows: NDArray[np.intp], sums: Floats) -> Floats:
    mean, buffer = np.empty(traces.shape[1]), _buffer(len(rows), traces.shape[1])
    _native.centre(traces, rows, mean, buffer, compute.native())
    values, squares = buffer
    for product, (left, right) in zip(
        sums, [(values, values), (squares, values), (squares, squares)], strict=True
    ):
        np.matmul(left.T, right, out=product)
    return mean


class PairSums:
    """With x and y two samples less their means: the sums of xy, x²y and x²y²."""

    def __init__(self, samples: int) -> None:
        self.count = 0
        self.mean = np.zeros(samples)
        self.state = np.zeros((3, samples, samples))

    def update(self, traces: NDArray[Any], chosen: NDArray[np.bool_]) -> None:
        rows, samples = np.flatnonzero(chosen), traces.shape[1]
        if not len(rows):
            return
        chunks = np.array_split(rows, -(-len(rows) // max(CHUNK_SAMPLES // samples, FEWEST_TRACES)))
        sums = np.empty_like(self.state)
        for chunk in chunks:
            part = traces[chunk[0] : chunk[-1] + 1], chunk - chunk[0]
            mean = _sum_codes(*part, sums) if traces.dtype == np.int16 else None
            self._absorb(len(chunk), _sum_floats(*part, sums) if mean is None else mean, sums)

    def merge(self, other: Self) -> None:
        if other.count:
            self._absorb(other.count, other.mean, other.state.copy())

    def _absorb(self, count: int, mean: Floats, sums: Floats) -> None:
        total = self.count + count
        joint = self.mean + (mean - self.mean) * (count / total)
        _recentre(self.state, self.count, self.mean - joint)
        _recentre(sums, count, mean - joint)
        self.state += sums
        self.count, self.mean = total, joint

    def arrays(self) -> dict[str, Floats]:
        return {"mean": self.mean, "sums": self.state}

    def product_statistics(self) -> tuple[Floats, Floats]:
        mean = self.state[0] / self.count
        return mean, self.state[2] / self.count - mean**2


def _recentre(sums: Floats, count: int, shift: Floats, to_mean: bool = False) -> None:
    """Expands (x + a)(y + b), and likewise the other two: from the mean, or else to it."""
    xy, xxy, xxyy = sums
    # Away from the mean the sums of x and y are 0; towards it they are -count·a and -count·b.
    constants = count * np.array((-1, -2, -3) if to_mean else (1, 1, 1))
    squares, height = xy.diagonal().copy(), max(BLOCK_PAIRS // len(shift), 1)
    blocks = [slice(start, start + height) for start in range(0, len(shift), height)]
    b, yy = shift, squares
    # A loop of its own, since it reads columns of xxy that the next one changes.
    for rows in blocks:
        a, xx = shift[rows, None], squares[rows, None]
        ab, xyy = a * b, np.ascontiguousarray(xxy[:, rows].T)
        one_sided = b * (2 * xxy[rows] + b * xx) + a * (2 * xyy + a * yy)
        xxyy[rows] += one_sided + ab * (4 * xy[rows] + constants[2] * ab)
    for rows in blocks:
        a, xx = shift[rows, None], squares[rows, None]
        xxy[rows] += b * (xx + constants[1] * a * a) + 2 * a * xy[rows]
        xy[rows] += constants[0] * (a * b)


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
