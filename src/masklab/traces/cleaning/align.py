"""Shifts each trace as a whole, to where it best matches a window of a typical one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.stats.inputs import Floats
from masklab.traces import ranges
from masklab.traces.base import Info, TraceSet
from masklab.traces.cleaning.base import (
    Changed,
    Fitted,
    Samples,
    noted,
    number,
    require_one_window,
    trial_of,
)
from masklab.traces.cleaning.crop import positions

#: The automatic window is this fraction of a trace, and shifts reach as far.
WINDOW_FRACTION = 6
#: So many trial traces are tried as the reference. The first with this part of the best one's
#: score is taken.
CANDIDATES, GOOD_ENOUGH = 6, 0.85
#: How often the mean is taken anew, of the trial traces aligned to it.
REFINEMENTS = 2


def correlations(parts: Floats, references: Floats) -> Floats:
    """Correlate each row with its reference, or the only one, at each place where that fits."""
    length, width = parts.shape[1], references.shape[1]
    parts = parts - parts.mean(axis=1, keepdims=True)
    centred = references - references.mean(axis=1, keepdims=True)
    size = min(odd << ((length - 1) // odd).bit_length() for odd in (1, 3, 5))
    spectrum = np.fft.rfft(parts, size) * np.fft.rfft(centred, size).conj()
    products = np.fft.irfft(spectrum, size)[:, : length - width + 1]

    def sliding_sum(values: Floats) -> Floats:
        totals = np.cumsum(np.pad(values, ((0, 0), (1, 0))), axis=1)
        return totals[:, width:] - totals[:, :-width]

    energy = sliding_sum(parts**2) - sliding_sum(parts) ** 2 / width
    spread = np.sqrt(np.maximum(energy, 0) * (centred**2).sum(axis=1, keepdims=True))
    return np.divide(products, spread, out=np.zeros_like(spread), where=spread > 0)


def _matches(traces: NDArray[Any], reference: Floats, start: int, reach: int) -> tuple[Floats, int]:
    """The correlation with `reference` at each shift, and the first of those shifts."""
    low = max(start - reach, 0)
    part = traces[:, low : start + len(reference) + reach].astype(np.float64)
    return correlations(part, reference[None]), low - start


def _with_typical_first(trial: NDArray[Any], window: tuple[int, int], reach: int) -> NDArray[Any]:
    """The first trace keeps its place, and so its sample numbers, unless it is a poor match."""
    start, stop = window
    candidates = np.arange(0, len(trial), -(-len(trial) // CANDIDATES))

    def likeness(row: int) -> float:
        others = np.delete(trial, row, axis=0)
        match, _ = _matches(others, trial[row, start:stop].astype(float), start, reach)
        return float(np.median(match.max(axis=1)))

    scores = np.array([likeness(row) for row in candidates])
    chosen = candidates[np.argmax(scores >= scores.max() - (1 - GOOD_ENOUGH) * abs(scores.max()))]
    return np.roll(trial, -chosen, axis=0)


def choose_window(traces: NDArray[Any], reach: int) -> tuple[int, int]:
    """The first trace's window that fits the others best: closely in one place, badly elsewhere."""
    width = max(traces.shape[1] // WINDOW_FRACTION, 2)

    def quality(start: int) -> float:
        match, _ = _matches(
            traces[1:], traces[0, start : start + width].astype(float), start, reach
        )
        distance = np.abs(np.arange(match.shape[1]) - match.argmax(axis=1)[:, None])
        rival = np.where(distance > 2, match, -1).max(axis=1)
        return float(np.mean(match.max(axis=1) - rival))

    start = max(range(0, traces.shape[1] - width + 1, max(width // 4, 1)), key=quality)
    return start, start + width


class _Matcher:
    def __init__(
        self, source: TraceSet, window: tuple[int, int] | None, max_shift: int | None
    ) -> None:
        require_one_window(source)
        if len(source) < 2 or source.samples < 8:
            raise InputError(
                f"{source.name} is too small to align: it needs 2 traces of 8 samples."
            )
        self.reach = reach = source.samples // WINDOW_FRACTION if max_shift is None else max_shift
        if window and (window[1] > source.samples or window[1] - window[0] < 2):
            raise InputError(
                f"The window {window[0]}:{window[1]} must hold 2 or more of the {source.samples} "
                "samples."
            )
        margin = source.samples // WINDOW_FRACTION
        inner = window or (margin, source.samples - margin)
        self._trial = _with_typical_first(trial_of(source), inner, reach)
        self.window = window or choose_window(self._trial, reach)
        self._reference = self._trial[0, slice(*self.window)].astype(np.float64)

    def take_the_mean(self) -> None:
        """It has less noise than one trace, and none of that trace's own data."""
        for _ in range(REFINEMENTS):
            self._reference = self.finely(self._trial.astype(float))[:, slice(*self.window)].mean(
                axis=0
            )

    def by_whole_samples(self, traces: Samples) -> Samples:
        match, first_shift = _matches(traces, self._reference, self.window[0], self.reach)
        wanted = np.arange(traces.shape[1]) + first_shift + match.argmax(axis=1)[:, None]
        # Past its ends a trace repeats its last sample.
        return np.take_along_axis(traces, wanted.clip(0, traces.shape[1] - 1), 1)

    def finely(self, traces: Samples) -> Samples:
        from scipy import ndimage

        match, first_shift = _matches(traces, self._reference, self.window[0], self.reach)
        best = match.argmax(axis=1)
        # The top of the parabola through the best match and its neighbours.
        before, peak, after = np.take_along_axis(
            np.pad(match, ((0, 0), (1, 1)), "reflect"), best[:, None] + np.arange(3), 1
        ).T
        fraction = (after - before) / np.maximum(2 * (2 * peak - before - after), 1e-12)
        shifts = np.nan_to_num(first_shift + best + fraction)
        return np.stack(
            [
                ndimage.shift(row, -shift, mode="nearest")
                for row, shift in zip(traces, shifts, strict=True)
            ]
        )

    def noted(self, info: Info, name: str) -> Info:
        window = ranges.text((info._axis.number(self.window[0]), info._axis.number(self.window[1])))
        label = f"{name} {window} {self.reach}"
        return noted(info, label, align_window=list(self.window), max_shift=self.reach)


def by_whole_samples(
    source: TraceSet, window: tuple[int, int] | None, max_shift: int | None
) -> Fitted:
    """To one of the traces. The samples keep their values."""
    matcher = _Matcher(source, window, max_shift)
    return lambda traces: Changed(
        traces, matcher.by_whole_samples, matcher.noted(traces.info, "shift"), keeps_codes=True
    )


def align(source: TraceSet, window: str | None = None, max_shift: str | None = None) -> Fitted:
    """To the mean, and by fractions of a sample."""
    if window and not max_shift and ":" not in window:
        window, max_shift = None, window
    matcher = _Matcher(
        source,
        positions(source, ranges.parsed(window)) if window else None,
        round(number(max_shift, "the longest shift", 0, source.samples)) if max_shift else None,
    )
    matcher.take_the_mean()
    return lambda traces: Changed(traces, matcher.finely, matcher.noted(traces.info, "align"))
