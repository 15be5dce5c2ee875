"""Where, and how strongly, the traces show the input of the first S-boxes. It needs no key."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from masklab import progress
from masklab.assess.results import plain
from masklab.attack.cpa import find_cipher, input_name
from masklab.stats.inputs import Floats
from masklab.stats.snr import SNR
from masklab.traces.base import Info, TraceSet


@dataclass(frozen=True)
class SnrResult:
    info: Info = field(repr=False)
    traces: int
    #: Columns x samples.
    snr: Floats = field(repr=False)
    #: What a sample that shows nothing has, on average.
    floor: float

    def as_dict(self) -> dict[str, Any]:
        curves = np.nan_to_num(self.snr, nan=0, posinf=np.inf)
        peaks = [{"max_snr": float(row.max()), "sample": int(row.argmax())} for row in curves]
        return {
            "origin": self.info.origin,
            "traces": self.traces,
            "floor": self.floor,
            "columns": plain(peaks),
        }


def snr(traces: TraceSet, target: str | None) -> SnrResult:
    first = traces.read(0, 1)
    cipher = find_cipher(traces, first, target)
    source = input_name(traces, first, cipher)
    layer = cipher.layer([], source == "ciphertext")
    sums = SNR(len(layer.gates))
    with progress.bar("SNR", len(traces)) as advance:
        for start, stop in traces._spans(0, [len(traces)]):
            batch = traces.read(start, stop)
            sums.update(batch.traces, layer.known_inputs(batch.arrays()[source]))
            advance(stop, "")
    return SnrResult(traces.info, len(traces), sums.result(), (sums.classes - 1) / len(traces))
