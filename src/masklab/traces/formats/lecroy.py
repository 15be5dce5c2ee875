"""Teledyne LeCroy's .trc: one waveform, or the segments of a sequence, in volts."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from masklab.errors import InputError, install_hint
from masklab.traces.base import Info
from masklab.traces.formats.base import Contents, LazyArray

SUFFIXES = (".trc",)
#: Where the waveform's descriptor has SUBARRAY_COUNT, by LeCroy's template LECROY_2_3.
SEGMENTS_AT = 144


def read(path: Path, resources: ExitStack) -> Contents:
    try:
        from lecroyparser import ScopeData
    except ImportError:
        raise InputError(f"that takes lecroyparser. {install_hint('formats')}") from None

    content = path.read_bytes()
    if b"WAVEDESC" not in content[:50]:
        raise InputError("it is no LeCroy waveform. Save it in the scope's binary format.")
    waveform = ScopeData(data=content)
    volts = waveform.y.astype(np.float32).reshape(max(waveform.parseInt32(SEGMENTS_AT), 1), -1)
    return Contents({"traces": LazyArray.of(volts)}, Info(origin="measured"), traces_at="traces")
