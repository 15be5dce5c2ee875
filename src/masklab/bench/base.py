"""What a capture asks of a bench."""

from abc import ABC, abstractmethod
from collections import Counter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from masklab.bench.survey import survey
from masklab.ciphers.base import Bytes
from masklab.options import CaptureOptions
from masklab.toolchain.builder import Firmware
from masklab.toolchain.elf import Elf


class Bench(ABC):
    """Making one touches no hardware; `connect` does."""

    #: "simulated" or "measured".
    origin: str
    #: From a stored code to the bench's unit.
    scale: float
    #: The lowest and the highest code, at which a sample clips.
    code_range: tuple[int, int]
    samples_per_cycle = 1

    def __init__(self, firmware: Firmware, options: CaptureOptions) -> None:
        self.firmware, self.options = firmware, options
        self.elf = Elf(firmware.elf.read_bytes())
        self.survey = survey(self.elf, options, options.decrypt)
        self.span = self.survey.find(options.region)
        self.samples = self.samples_per_cycle * self.survey.cycles(self.span)
        #: The first sample of each separate execution that makes up a trace.
        self.windows = [0]
        #: Faults that were retried, by kind.
        self.retries: Counter[str] = Counter()

    @property
    @abstractmethod
    def batch_traces(self) -> int:
        """How many traces to ask for at once."""

    @abstractmethod
    def seconds_per_trace(self) -> float:
        """An estimate, made without touching hardware."""

    @abstractmethod
    def acquire(
        self,
        first_index: int,
        keys: Bytes,
        inputs: Bytes,
        expected: Bytes,
        traces: NDArray[np.int16],
    ) -> None:
        """Fill a row of `traces` for each input, or raise if an output is not as expected."""

    def connect(self, earlier: dict[str, Any] | None = None) -> dict[str, Any]:
        """Return the settings obtained. A capture that resumes passes its `earlier` ones."""
        return {}

    def close(self) -> None:
        return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
