"""Shifts each trace to where it best matches a window of the first."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.stats.inputs import Floats, checked_traces
from masklab.traces.base import Batch, TraceSet
from masklab.traces.views import Mapped

#: The automatic window is this fraction of a trace, and shifts reach as far.
WINDOW_FRACTION = 6
TRIAL_TRACES = 48
CHUNK_SAMPLES = 1 << 20


def _matches(traces: NDArray[Any], reference: Floats, start: int, reach: int) -> tuple[Floats, int]:
    """The correlation with `reference` at each shift, and the first of those shifts."""
    from scipy.signal import fftconvolve

    low, width = max(start - reach, 0), len(reference)
    part = traces[:, low : start + width + reach].astype(np.float64)
    part -= part.mean(axis=1, keepdims=True)
    centred = reference - reference.mean()
    products = fftconvolve(part, centred[None, ::-1], mode="valid", axes=1)

    def sliding_sum(values: Floats) -> Floats:
        totals = np.cumsum(np.pad(values, ((0, 0), (1, 0))), axis=1)
        return totals[:, width:] - totals[:, :-width]

    energy = (sliding_sum(part**2) - sliding_sum(part) ** 2 / width) * (centred @ centred)
    spread = np.sqrt(np.maximum(energy, 0))
    return np.divide(products, spread, out=np.zeros_like(spread), where=spread > 0), low - start


def choose_window(traces: NDArray[Any], reach: int) -> tuple[int, int]:
    """The window that fits the other traces in one place best: closely there, badly elsewhere."""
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
    trial = checked_traces(
        source.read(0, max(2, min(TRIAL_TRACES, source._batch_traces))).traces, None
    )
    start, stop = window or choose_window(trial, reach)
    if stop > source.samples or stop - start < 2:
        raise InputError(
            f"The window {start}:{stop} must hold 2 or more of the {source.samples} samples."
        )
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
