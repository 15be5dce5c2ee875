"""What `masklab calibrate` gives."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from masklab.result import Result
from masklab.stats.inputs import Singles


@dataclass(frozen=True)
class CalibrationResult(Result):
    #: The firmware, and whether its traces are "measured", "simulated" or of "unknown" origin.
    target: str
    origin: str
    #: The part of the variance that the model explains, in traces that it was not fitted to.
    r2: float
    #: The same where each stretch of the code was also left out of its own fit. A check has none.
    r2_code: float | None
    #: All that were used, and those of them that were held out.
    traces: int
    held_out: int
    #: The cycles that were compared, and those by which the chip's timing left the emulator's.
    cycles: int
    slips: int
    samples_per_cycle: int
    #: For each component that has any: its weight in the cycle of its terms, and in the next ones.
    weights: dict[str, list[float]]
    pulse: list[float]
    #: In bits.
    noise: float
    #: The model's file, if one was written.
    path: Path | None
    warnings: list[str]
    #: Held-out traces x samples, less their mean, from `_first_sample` on.
    _measured: Singles = field(repr=False)
    _predicted: Singles = field(repr=False)
    _first_sample: int = field(repr=False)

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}
