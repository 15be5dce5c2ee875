"""The signal-to-noise ratio of each sample (Mangard, CT-RSA 2004)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from masklab.errors import InputError
from masklab.stats.correlation import ClassSums
from masklab.stats.inputs import Floats, checked_traces, require_mergeable


class SNR:
    """The variance of the class means over the variance within classes, in one pass.

    Where nothing leaks it is about (classes - 1) / traces, not 0.
    """

    def __init__(self, classes: int) -> None:
        if not isinstance(classes, int | np.integer) or not 2 <= classes <= 256:
            raise InputError(f"There are {classes!r} classes. Give from 2 to 256.")
        self.classes = int(classes)
        self.samples: int | None = None
        self._sums: ClassSums | None = None

    def _prepared(self, variables: int, samples: int) -> ClassSums:
        self._sums, self.samples = (
            self._sums or ClassSums(variables, self.classes, samples),
            samples,
        )
        if self._sums.shape[0] != variables:
            raise InputError(
                f"These labels have {variables} columns, the earlier ones {self._sums.shape[0]}."
            )
        return self._sums

    def update(self, traces: ArrayLike, labels: ArrayLike) -> None:
        """Add traces (n, samples) with the class of each variable, (n, variables) or (n,).

        A rejected batch raises ValueError and changes nothing.
        """
        array, classes = checked_traces(traces, self.samples), np.asarray(labels)
        classes = classes[:, None] if classes.ndim == 1 else classes
        if classes.ndim != 2 or len(classes) != len(array) or classes.dtype.kind not in "biu":
            raise InputError(
                f"There are {len(array)} traces, and {classes.dtype} labels shaped "
                f"{classes.shape}. "
                "Give a row of whole numbers for each."
            )
        if classes.size and not 0 <= classes.min() <= classes.max() < self.classes:
            raise InputError(
                f"The labels run from {classes.min()} to {classes.max()}. "
                f"Keep them within 0 to {self.classes - 1}."
            )
        self._prepared(classes.shape[1], array.shape[1]).update(array, classes.astype(np.uint8))

    def merge(self, other: Self) -> None:
        """Absorb an accumulator fed different traces."""
        require_mergeable(self, other, "classes")
        if other._sums:
            self._prepared(other._sums.shape[0], other._sums.samples).merge(other._sums)

    def result(self) -> Floats:
        """Return the SNR, shaped (variables, samples); NaN where a sample is constant, or
        where no class has two traces to show the noise."""
        if not (sums := self._sums) or not sums.count:
            raise InputError("There are no traces yet. Add some with update.")
        weights = np.divide(1, sums.counts, out=np.zeros_like(sums.counts), where=sums.counts > 0)
        signal = np.stack(
            [row @ sums._deviations(index, slice(None)) ** 2 for index, row in enumerate(weights)]
        )
        total = sums.count * sums.moments.central(2)
        has_noise = sums.counts.max(axis=1, keepdims=True) > 1
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where((total > 0) & has_noise, signal / np.maximum(total - signal, 0), np.nan)
