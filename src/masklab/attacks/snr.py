"""Where, and how strongly, the traces show the input of the first S-boxes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from masklab import progress
from masklab.assess.results import plain
from masklab.attacks.cpa import find_cipher, input_name
from masklab.attacks.keys import Witnesses
from masklab.ciphers.base import distinct_rows
from masklab.errors import InputError
from masklab.result import Result
from masklab.stats.inputs import Floats, checked_traces
from masklab.stats.snr import SNR
from masklab.traces.base import Info, TraceSet

#: Traces for each class: below the first there is no figure, and below the second a warning.
FEWEST_FOR_EACH, ENOUGH_FOR_EACH = 1.5, 5


@dataclass(frozen=True)
class SnrResult(Result):
    info: Info = field(repr=False)
    traces: int
    #: Columns x samples.
    snr: Floats = field(repr=False)
    #: What a sample that shows nothing has, on average.
    floor: float
    warnings: list[str] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        curves = np.nan_to_num(self.snr, nan=0, posinf=np.inf)
        peaks = [{"max_snr": float(row.max()), "sample": int(row.argmax())} for row in curves]
        return {
            "origin": self.info.origin,
            "traces": self.traces,
            "floor": self.floor,
            "columns": plain(peaks),
            "warnings": self.warnings,
        }


def snr(traces: TraceSet, target: str | None) -> SnrResult:
    witnesses = Witnesses(traces)
    cipher = find_cipher(traces, witnesses, target)
    source = input_name(traces, witnesses, cipher)
    decrypt = source == "ciphertext"
    layer = cipher.layer([], decrypt)
    has_keys = witnesses.batch.key is not None and witnesses.batch.key.shape[1] == cipher.key_bytes
    if not has_keys and traces.info._capture.key_varies:
        raise InputError(
            f"The key varies in {traces.name} and is not stored, so no S-box's input is known. "
            "Use a file with its keys."
        )
    sums, is_seen = SNR(len(layer.gates)), np.zeros((layer.columns, len(layer.gates)), bool)
    with progress.bar("SNR", len(traces)) as advance:
        for start, stop in traces._spans(0, [len(traces)]):
            batch = traces.read(start, stop)
            inputs = layer.known_inputs(batch.arrays()[source])
            if has_keys:  # one key only renames the classes, so it can be done without
                inputs = (
                    inputs ^ cipher.layer_keys(distinct_rows(batch.arrays()["key"]), decrypt)[0]
                )
            sums.update(checked_traces(batch.traces, None, start), inputs)
            is_seen[np.arange(layer.columns), inputs] = True
            advance(stop, "")

    classes = int(is_seen.sum(axis=1).max())
    if len(traces) < FEWEST_FOR_EACH * classes:
        raise InputError(
            f"{len(traces):,} traces are too few for an SNR: the noise shows only where an S-box "
            f"has the same input again. Take {ENOUGH_FOR_EACH * sums.classes:,} or more."
        )
    if classes < 2:
        raise InputError(f"The S-boxes' inputs never change in {traces.name}. Use --plan random.")
    floor, notes = (classes - 1) / (len(traces) - classes), traces.warnings()
    if len(traces) < ENOUGH_FOR_EACH * classes:
        notes.append(f"The traces are few for {classes} classes: noise alone gives {floor:.2g}.")
    return SnrResult(traces.info, len(traces), sums.result(), floor, notes)
