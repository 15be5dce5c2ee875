"""Pearson's correlation of traces with any function of a known class."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from masklab import _native, compute
from masklab.stats.inputs import Floats, checked_traces, require_mergeable
from masklab.stats.moments import Moments


def require_sums_fit(labellings: int, classes: int, samples: int) -> None:
    compute.require_memory(
        16 * labellings * classes * samples,
        f"CPA on {samples:,} samples",
        "Choose a shorter region, such as round1.sbox.",
    )


class ClassSums:
    """Sums the traces by class, under several labellings. Hypotheses come only at the end."""

    def __init__(self, labellings: int, classes: int, samples: int) -> None:
        require_sums_fit(labellings, classes, samples)
        self.shape, self.samples = (labellings, classes), samples
        self.sums = np.zeros((labellings, classes, samples))
        self.counts = np.zeros((labellings, classes))
        self.moments = Moments(2, samples)

    @property
    def count(self) -> int:
        return self.moments.count

    def update(self, traces: ArrayLike, labels: NDArray[np.uint8]) -> None:
        """`labels` is traces x labellings."""
        array = checked_traces(traces, self.samples, self.moments.count)
        by_labelling = np.ascontiguousarray(labels.T)
        _native.add_class_sums(self.sums, array, by_labelling, compute.native())
        self.counts += [np.bincount(row, minlength=self.shape[1]) for row in by_labelling]
        self.moments.update(array)

    def merge(self, other: Self) -> None:
        require_mergeable(self, other, "shape")
        self.sums += other.sums
        self.counts += other.counts
        self.moments.merge(other.moments)

    def _deviations(self, labelling: int, samples: slice | NDArray[np.intp]) -> Floats:
        """Each class's sum, less what the mean of all traces would give."""
        return self.sums[labelling][:, samples] - np.outer(
            self.counts[labelling], self.moments.mean[samples]
        )


class ClassCorrelation(ClassSums):
    def result(
        self, labelling: int, hypotheses: Floats, samples: slice | NDArray[np.intp] = slice(None)
    ) -> Floats:
        """ρ, shaped (..., samples), for `hypotheses` shaped (..., classes). A constant sample or
        hypothesis is no evidence, and gives 0."""
        counts, total = self.counts[labelling], self.moments.count
        centred = hypotheses - (hypotheses @ counts / total)[..., None]
        spread = np.sqrt(centred**2 @ counts)[..., None]
        weights = np.divide(centred, spread, out=np.zeros_like(centred), where=spread > 1e-9)
        deviation = np.sqrt(total * self.moments.central(2)[samples])
        sums = self._deviations(labelling, samples)
        scaled = np.divide(sums, deviation, out=np.zeros_like(sums), where=deviation > 0)
        flat = weights.reshape(-1, len(counts)) @ scaled
        return flat.reshape(*hypotheses.shape[:-1], -1)
