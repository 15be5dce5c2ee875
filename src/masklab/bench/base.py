"""What a capture asks of a bench."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from masklab.bench.survey import Span, survey
from masklab.ciphers.base import Transcript
from masklab.options import CaptureOptions
from masklab.toolchain.elf import Elf


@dataclass(frozen=True)
class Setup:
    """The shape of a bench's traces. A board's is modelled until the bench has connected."""

    samples: int
    regions: dict[str, tuple[int, int]]
    #: From a stored code to the bench's unit.
    scale: float = 1.0
    #: The lowest and the highest code, at which a sample clips.
    code_range: tuple[int, int] | None = None
    #: The first sample of each separate execution that makes up a trace.
    windows: tuple[int, ...] = (0,)
    #: The settings that the scope really took.
    scope: dict[str, Any] = field(default_factory=dict)


class Bench(ABC):
    """Making one touches no hardware; `connect` does."""

    #: "simulated" or "measured".
    origin: str
    setup: Setup

    def __init__(self, elf: Elf, options: CaptureOptions) -> None:
        self.elf, self.options = elf, options
        self.survey = survey(self.elf, options, options.decrypt)
        self.span = self.survey.find(options.region)
        #: Faults that were retried, by kind.
        self.retries: Counter[str] = Counter()

    def _setup_from(self, offsets: list[int], **others: Any) -> Setup:
        return Setup(offsets[-1], self.survey.regions_within(self.span, offsets), **others)

    @property
    def cycles_to_end(self) -> int:
        """From the start of a run to the end of the region."""
        return self.survey.cycles(Span(0, self.span.last))

    @property
    def samples(self) -> int:
        return self.setup.samples

    @property
    @abstractmethod
    def batch_traces(self) -> int:
        """How many traces to ask for at once."""

    @abstractmethod
    def estimate(self) -> tuple[int, float]:
        """A trace's windows and seconds, found without running the board."""

    @abstractmethod
    def acquire(
        self,
        first_index: int,
        runs: Transcript,
        traces: NDArray[np.int16],
    ) -> None:
        """Fill a row of `traces` for each input, or raise if an output is not as expected."""

    def connect(self) -> None:
        """Ready the bench, and measure `setup` unless a resumed capture has put its own there."""
        return

    def close(self) -> None:
        return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
