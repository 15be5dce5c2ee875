"""Shifts each trace to where it best matches a window of a typical one."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.stats.inputs import Floats
from masklab.traces.base import Batch, TraceSet
from masklab.traces.derived import Mapped

#: The automatic window is this fraction of a trace, and shifts reach as far.
WINDOW_FRACTION = 6
TRIAL_TRACES = 48
#: So many trial traces are tried as the reference. The first with this part of the best one's
#: score is taken.
CANDIDATES, GOOD_ENOUGH = 6, 0.85
CHUNK_SAMPLES = 1 << 20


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


def aligned(source: TraceSet, window: tuple[int, int] | None, max_shift: int | None) -> TraceSet:
    if len(source.info.windows) > 1:
        raise InputError(
            f"{source.name} was captured in windows, each another execution, so its traces "
            "cannot be shifted as a whole. Capture a region that fits one window."
        )
    if len(source) < 2 or source.samples < 8:
        raise InputError(f"{source.name} is too small to align: it needs 2 traces of 8 samples.")
    reach = source.samples // WINDOW_FRACTION if max_shift is None else max_shift
    if window and (window[1] > source.samples or window[1] - window[0] < 2):
        raise InputError(
            f"The window {window[0]}:{window[1]} must hold 2 or more of the {source.samples} "
            "samples."
        )
    trial = source._spread(max(2, min(TRIAL_TRACES, source._batch_traces))).traces
    trial = trial[np.isfinite(trial).all(axis=1) & (trial != trial[:, :1]).any(axis=1)]
    if len(trial) < 2:
        raise InputError(f"{source.name} cannot be aligned: its traces are blank. Check the bench.")
    margin = source.samples // WINDOW_FRACTION
    trial = _with_typical_first(trial, window or (margin, source.samples - margin), reach)
    start, stop = window or choose_window(trial, reach)
    reference = trial[0, start:stop].astype(np.float64)

    def shift(batch: Batch) -> Batch:
        shifted, step = np.empty_like(batch.traces), max(CHUNK_SAMPLES // source.samples, 1)
        for row in range(0, len(shifted), step):
            traces = batch.traces[row : row + step]
            match, first_shift = _matches(traces, reference, start, reach)
            wanted = np.arange(source.samples) + first_shift + match.argmax(axis=1)[:, None]
            # Past its ends a trace repeats its last sample.
            shifted[row : row + step] = np.take_along_axis(
                traces, wanted.clip(0, source.samples - 1), 1
            )
        return replace(batch, traces=shifted)

    result = Mapped(source, shift)
    changes = {"align_window": [start, stop], "max_shift": reach}
    result.info = replace(source.info, settings=source.info.settings | changes)
    return result
