"""What the steps share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.traces.base import BATCH_SAMPLES, Batch, Info, TraceSet
from masklab.traces.derived import Mapped

#: A step that has learnt what it needs, and can be applied to any set of such traces.
Fitted = Callable[[TraceSet], TraceSet]
Samples = NDArray[Any]
#: A step works on so many samples at once, which bounds its temporary arrays.
CHUNK_SAMPLES = 1 << 20
TRIAL_TRACES = 48


def number(text: str, what: str, low: float, high: float) -> float:
    """A decimal or a fraction, strictly between the bounds."""
    try:
        numerator, _, denominator = text.partition("/")
        value = float(numerator) / float(denominator or 1)
    except (ValueError, ZeroDivisionError):
        value = float("nan")
    if not low < value < high:
        raise InputError(f"Give {what}, above {low:g} and below {high:g}, and not '{text}'.")
    return value


def trial_of(source: TraceSet, most: int = TRIAL_TRACES) -> Samples:
    """Some traces to learn from, none of them blank or without a value."""
    trial = source._spread(max(2, min(most, source._batch_traces))).traces
    trial = trial[np.isfinite(trial).all(axis=1) & (trial != trial[:, :1]).any(axis=1)]
    if len(trial) < 2:
        raise InputError(f"{source.name} cannot be used: its traces are blank. Check the bench.")
    return trial


def require_one_window(source: TraceSet) -> None:
    if len(source.info.windows) > 1:
        raise InputError(
            f"{source.name} was captured in windows, each another execution, so its traces "
            "cannot be shifted as a whole. Capture a region that fits one window."
        )


def noted(info: Info, label: str, **settings: object) -> Info:
    """With one more step on its record."""
    steps = {"clean": [*info._capture.steps, label]}
    return replace(info, settings=info.settings | steps | settings, resumable=False)


class Changed(Mapped):
    """A set whose samples pass through a function, a chunk of traces at a time."""

    def __init__(
        self,
        source: TraceSet,
        function: Callable[[Samples], Samples],
        info: Info,
        samples: int | None = None,
        keeps_codes: bool = False,
    ) -> None:
        """Unless it `keeps_codes`, the samples become floats, which no longer show clipping."""
        self._step = max(CHUNK_SAMPLES // max(source.samples, samples or 0), 1)
        self._of_samples, self.samples, self._keeps_codes = (
            function,
            samples or source.samples,
            keeps_codes,
        )
        super().__init__(source, self._changed)
        filtered = replace(info, code_range=None, settings=info.settings | {"filtered": True})
        self.info = info if keeps_codes else filtered

    @property
    def _batch_traces(self) -> int:
        return min(self.source._batch_traces, max(BATCH_SAMPLES // self.samples, 1))

    def _changed(self, batch: Batch) -> Batch:
        given = batch.traces.dtype
        dtype = given if self._keeps_codes else np.result_type(given, np.float32)
        changed = np.empty((len(batch.traces), self.samples), dtype)
        for row in range(0, len(changed), self._step):
            rows = slice(row, row + self._step)
            changed[rows] = self._of_samples(batch.traces[rows].astype(dtype, copy=False))
        return replace(batch, traces=changed)
