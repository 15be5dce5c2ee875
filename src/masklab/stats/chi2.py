"""Pearson's χ² test on the two groups' histograms (Moradi et al., TCHES 2018)."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from masklab import compute
from masklab.stats.inputs import Floats, require_both_groups
from masklab.stats.ttest import TwoGroupTest

BINS = 32
#: Bins that expect fewer traces of a group are pooled: χ²'s far tail does not hold for them.
FEWEST_EXPECTED = 20
CHUNK_SAMPLES = 1 << 20


def require_histograms_fit(samples: int) -> None:
    compute.require_memory(
        8 * 20 * BINS * samples, f"A χ² test on {samples:,} samples", "Choose a shorter region."
    )


class Histograms:
    """A bin's width is the least power of two that spans the range, and bin k starts at k widths
    and lies in slot k mod BINS. So bins only ever join, and batching cannot change them."""

    def __init__(self, samples: int) -> None:
        self.count = 0
        self.range = np.array([[np.inf], [-np.inf]]).repeat(samples, axis=1)
        self.bins = np.zeros((samples, BINS))

    def _widths(self) -> Floats:
        low, high = self.range
        finest = np.maximum(np.abs(self.range).max(axis=0) * 2.0**-45, 1e-200)
        return 2 ** np.ceil(np.log2(np.maximum((high - low) / (BINS - 1), finest)))

    def _counted(self, indices: Floats, weights: Floats | None = None) -> Floats:
        """`indices` is anything x samples."""
        slots = (np.floor(indices).astype(np.int64) & (BINS - 1)) + BINS * np.arange(len(self.bins))
        flat = None if weights is None else weights.ravel()
        return (
            np.bincount(slots.ravel(), flat, self.bins.size).reshape(self.bins.shape).astype(float)
        )

    def widen(self, low: Floats, high: Floats) -> None:
        narrow = copy.copy(self)
        self.range = np.stack([np.minimum(self.range[0], low), np.maximum(self.range[1], high)])
        if self.count and not np.array_equal(before := narrow._widths(), self._widths()):
            first = np.floor(narrow.range[0] / before)
            indices = first + (np.arange(BINS)[:, None] - first) % BINS
            self.bins = self._counted(indices * (before / self._widths()), self.bins.T)

    def update(self, traces: NDArray[Any], chosen: NDArray[np.bool_]) -> None:
        rows, step = np.flatnonzero(chosen), max(CHUNK_SAMPLES // traces.shape[1], 64)
        for start in range(0, len(rows), step):
            chunk = traces[rows[start : start + step]]
            self.widen(chunk.min(axis=0), chunk.max(axis=0))
            self.bins += self._counted(chunk / self._widths())
            self.count += len(chunk)

    def aligned_with(self, other: "Histograms") -> Self:
        aligned = copy.copy(self)
        aligned.widen(*other.range)
        return aligned

    def merge(self, other: Self) -> None:
        if other.count:
            self.widen(*other.range)
            self.bins = self.bins + other.aligned_with(self).bins
            self.count += other.count

    def arrays(self) -> dict[str, Floats]:
        return {"range": self.range, "bins": self.bins}


class Chi2Test(TwoGroupTest[Histograms]):
    """Compare the whole distributions of two trace groups, sample by sample, in one pass."""

    order = 0

    def _new_sums(self, samples: int) -> Histograms:
        require_histograms_fit(samples)
        return Histograms(samples)

    def _table(self) -> tuple[Floats, Floats]:
        """The counts that were seen and that were expected: groups x samples x bins."""
        require_both_groups(self.counts)
        fixed, random = self._groups
        table = np.stack([fixed.aligned_with(random).bins, random.aligned_with(fixed).bins])
        fewest = FEWEST_EXPECTED * sum(self.counts) / min(self.counts)
        is_rare = table.sum(axis=0) < fewest
        table = np.dstack([table * ~is_rare, (table * is_rare).sum(axis=2)])
        table *= table.sum(axis=0) >= fewest
        in_bin, in_group = table.sum(axis=0), table.sum(axis=2, keepdims=True)
        return table, in_group * in_bin / np.maximum(in_group.sum(axis=0), 1)

    def _statistic(self) -> tuple[Floats, Floats]:
        """χ² and its degrees of freedom."""
        table, expected = self._table()
        terms = np.divide(
            (table - expected) ** 2, expected, out=np.zeros_like(table), where=expected > 0
        )
        return terms.sum(axis=(0, 2)), (table.sum(axis=0) > 0).sum(axis=1) - 1.0

    def result(self) -> Floats:
        """Return, for each sample, the |t| that is as unlikely as its χ²; NaN with a single bin."""
        return _as_t(*self._statistic())

    def _cautious(self) -> Floats:
        """By the smaller of χ² and G. With unequal groups, χ² alone has too heavy a tail."""
        from scipy.special import rel_entr

        statistic, freedom = self._statistic()
        return _as_t(np.minimum(statistic, 2 * rel_entr(*self._table()).sum(axis=(0, 2))), freedom)


def _as_t(statistic: Floats, freedom: Floats) -> Floats:
    from scipy.special import chdtrc, ndtri

    freedom = np.where(freedom < 1, np.nan, freedom)
    # At a statistic of 0, some versions of scipy give 1 whatever the freedom.
    chance = np.where(np.isnan(freedom), np.nan, chdtrc(freedom, np.maximum(statistic, 0)))
    # Where the chance underflows, χ² is near the square of its normal equivalent.
    return np.where(chance == 0, np.sqrt(np.abs(statistic - freedom)), np.abs(ndtri(chance / 2)))
