"""Pearson's correlation of traces with any function of a known class."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from masklab import _native, compute
from masklab.stats.inputs import Floats, checked_traces, require_mergeable
from masklab.stats.moments import Moments

#: The classes of a known byte, for which there is a kernel that tries all XORs with a guess.
BYTE_VALUES = 256
_XOR_TABLE = np.bitwise_xor.outer(np.arange(BYTE_VALUES), np.arange(BYTE_VALUES))
#: A hypothesis that spreads no more than this is constant.
LEAST_SPREAD = 1e-9


def require_sums_fit(labellings: int, classes: int, samples: int) -> None:
    compute.require_memory(
        16 * labellings * classes * samples,
        f"CPA on {samples:,} samples",
        "Choose a shorter region, such as round1.sbox, or fewer --samples or --columns.",
    )


class ClassSums:
    """Sums the traces by class, under several labellings. Hypotheses come only at the end."""

    def __init__(self, labellings: int, classes: int, samples: int) -> None:
        require_sums_fit(labellings, classes, samples)
        self.shape, self.samples = (labellings, classes), samples
        strips = -(-samples // _native.TILE_COLUMNS) * _native.TILE_COLUMNS // _native.STRIP_COLUMNS
        #: Strips of samples x labellings x classes x samples of a strip. They are int32 for as
        #: long as that is exact, since moving them through memory is much of the work.
        self._sums = compute.zeros((strips, *self.shape, _native.STRIP_COLUMNS), np.int32)
        self.counts = np.zeros((labellings, classes))
        self.moments = Moments(2, samples)

    @property
    def count(self) -> int:
        return self.moments.count

    def update(self, traces: ArrayLike, labels: NDArray[np.uint8]) -> None:
        """`labels` is traces x labellings."""
        array = checked_traces(traces, self.samples, self.moments.count)
        by_labelling = np.ascontiguousarray(labels.T)
        counts = self.counts + [np.bincount(row, minlength=self.shape[1]) for row in by_labelling]
        self._make_room(counts, are_codes=array.dtype == np.int16)
        _native.add_class_sums(self._sums, array, by_labelling, compute.native())
        self.counts = counts
        self.moments.update(array)

    def merge(self, other: Self) -> None:
        require_mergeable(self, other, "shape")
        self.counts += other.counts
        self._make_room(self.counts, are_codes=other._sums.dtype == np.int32)
        self._sums += other._sums
        self.moments.merge(other.moments)

    def _make_room(self, counts: Floats, are_codes: bool) -> None:
        """Turns the sums into floats, unless int32 will hold them with these counts."""
        fits = are_codes and counts.max(initial=0) <= _native.MOST_CODES_IN_32_BITS
        if self._sums.dtype == np.int32 and not fits:
            floats = compute.zeros(self._sums.shape, np.float64)
            if self.count:
                floats[...] = self._sums
            self._sums = floats

    def _deviations(self, labelling: int, samples: slice | NDArray[np.intp]) -> Floats:
        """Each class's sum, less what the mean of all traces would give."""
        by_class = self._sums[:, labelling].swapaxes(0, 1)
        if isinstance(samples, slice):
            sums = by_class.reshape(len(by_class), -1)[:, : self.samples][:, samples]
        else:
            sums = by_class[:, *np.divmod(np.arange(self.samples)[samples], _native.STRIP_COLUMNS)]
        deviations = np.outer(self.counts[labelling], self.moments.mean[samples])
        return np.subtract(sums, deviations, out=deviations)


def is_xor_of_bytes(hypotheses: Floats) -> bool:
    """Whether guesses x models x classes are 256 x models x 256, and depend on guess ^ class."""
    if (len(hypotheses), hypotheses.shape[2]) != (BYTE_VALUES, BYTE_VALUES):
        return False
    return np.array_equal(hypotheses.swapaxes(1, 2), hypotheses[0].T[_XOR_TABLE])


class ClassCorrelation(ClassSums):
    def result(
        self, labelling: int, hypotheses: Floats, samples: slice | NDArray[np.intp] = slice(None)
    ) -> Floats:
        """ρ, shaped (..., samples), for `hypotheses` shaped (..., classes). A constant sample or
        hypothesis is no evidence, and gives 0."""
        counts = self.counts[labelling]
        centred = hypotheses - (hypotheses @ counts / self.count)[..., None]
        weights = centred * inverse(np.sqrt(centred**2 @ counts), least=LEAST_SPREAD)[..., None]
        scaled = self._deviations(labelling, samples)
        scaled *= self._sample_scales()[samples]
        flat = weights.reshape(-1, len(counts)) @ scaled
        return flat.reshape(*hypotheses.shape[:-1], -1)

    def xor_peaks(self, model: Floats) -> tuple[Floats, NDArray[np.intp]]:
        """The strongest ρ and its sample, both shaped (labellings, guesses), where there are 256
        classes and a guess predicts `model[class ^ guess]`. It is far faster than `result`."""
        columns = np.zeros((2, len(self._sums) * _native.STRIP_COLUMNS))
        columns[:, : self.samples] = self.moments.mean, self._sample_scales()
        # A model's mean adds nothing but rounding.
        model, peaks = model - model.mean(), np.empty((*self.shape, 2))
        _native.xor_peaks(self._sums, self.counts, columns, model, peaks, compute.native())
        rho = peaks[..., 0] * inverse(self._xor_spreads(model), least=LEAST_SPREAD)
        return rho, np.minimum(peaks[..., 1], self.samples - 1).astype(np.intp)

    def _xor_spreads(self, model: Floats) -> Floats:
        """Labellings x guesses: the root of the sum of squares of the centred predictions."""
        hypotheses = model[_XOR_TABLE]
        means = self.counts @ hypotheses / self.count
        raw = self.counts @ hypotheses**2
        squares = raw - self.count * means**2
        # Where a prediction hardly varies, that difference is mostly rounding.
        for labelling, guess in np.argwhere(squares < 1e-3 * raw):
            centred = hypotheses[guess] - means[labelling, guess]
            squares[labelling, guess] = centred**2 @ self.counts[labelling]
        return np.sqrt(squares)

    def _sample_scales(self) -> Floats:
        return inverse(np.sqrt(self.count * self.moments.central(2)), least=0)


def inverse(spreads: Floats, least: float) -> Floats:
    """0 for a spread of `least` or less."""
    return np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > least)
