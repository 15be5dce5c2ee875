"""A step that a user wrote: a function from traces x samples to as many traces."""

from dataclasses import replace

import numpy as np

from masklab import user_code
from masklab.errors import InputError
from masklab.traces.axis import Axis
from masklab.traces.base import TraceSet
from masklab.traces.cleaning.base import Changed, Fitted, Samples, noted


def fitted(step: str | user_code.Function, source: TraceSet) -> Fitted:
    function, name = user_code.load(step), user_code.name_of(step)

    def changed(traces: Samples, samples: int | None) -> Samples:
        # A copy, since the function may work in place.
        result = np.asarray(function(traces.copy()))
        is_sound = result.ndim == 2 and len(result) == len(traces) and result.dtype.kind in "biuf"
        if not is_sound or not result.shape[1] or samples not in (None, result.shape[1]):
            raise InputError(
                f"{name} gave {result.dtype} shaped {result.shape} for traces shaped "
                f"{traces.shape}. Let it return a row of real numbers for each, always as long."
            )
        return result

    first = source.read(0, 2).traces
    samples = changed(first.astype(np.result_type(first.dtype, np.float32)), None).shape[1]

    def apply(traces: TraceSet) -> TraceSet:
        info = noted(traces.info, name)
        if samples != traces.samples:  # then nothing tells which of the file's samples these are
            settings = info.settings | {"renumbered": True}
            info = replace(info, regions={}, settings=settings, _axis=Axis())
        return Changed(traces, lambda rows: changed(rows, samples), info, samples)

    return apply
