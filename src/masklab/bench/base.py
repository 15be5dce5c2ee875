"""What a capture asks of a bench."""

import itertools
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.bench.regions import RegionMap, Span
from masklab.ciphers.base import Bitsliced, Bytes, Transcript
from masklab.errors import InputError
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

    def __init__(self, elf: Elf, options: CaptureOptions, region_map: RegionMap) -> None:
        self.elf, self.options, self.region_map = elf, options, region_map
        self.span = self.region_map.find(options.region)
        #: Faults that were retried, by kind.
        self.retries: Counter[str] = Counter()
        #: The address of the first instruction at which traces were seen to part.
        self.branch: int | None = None

    @cached_property
    def profiled_round(self) -> int:
        """A run that stops early does so after this round."""
        regions, rounds = self.region_map.regions, self.options.resolved_target.rounds
        if regions[rounds.whole(1)].first < self.span.last:
            number = 1
            while following := regions.get(rounds.whole(number + 1)):
                if following.first >= self.span.last:
                    return number
                number += 1
        raise InputError(
            "To profile, choose a region that ends in a round before the last, such as "
            f"{rounds.linear_layer(1)}."
        )

    def shares_fit(self, masks: Bytes, runs: Transcript) -> bool:
        """Whether revealed shares add up to the model's state."""
        cipher = self.options.cipher
        assert isinstance(cipher, Bitsliced)
        step = next(
            itertools.islice(
                cipher.rounds(runs.keys, runs.sent, False), self.profiled_round - 1, None
            )
        )
        shares = masks.view("<u4").reshape(len(masks), len(step.output), -1)
        return np.array_equal(np.bitwise_xor.reduce(shares, axis=2), np.column_stack(step.output))

    def _setup_from(self, offsets: list[int], **others: Any) -> Setup:
        return Setup(offsets[-1], self.region_map.regions_within(self.span, offsets), **others)

    @property
    def cycles_to_end(self) -> int:
        """From the start of a run to the end of the region."""
        return max(self.region_map.cycles(Span(0, self.span.last)), 1)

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
        self, first_index: int, runs: Transcript, traces: NDArray[np.int16]
    ) -> Bytes | None:
        """Fill a row of `traces` for each run, or raise if an output is not as expected.

        When profiling, return the shares of the state after `profiled_round`.
        """

    def connect(self) -> None:
        """Ready the bench, and measure `setup` unless a resumed capture has put its own there."""
        return

    def close(self) -> None:
        return
