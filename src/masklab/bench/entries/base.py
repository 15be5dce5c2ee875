"""What the emulated bench needs to run a firmware many times from a snapshot."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute
from masklab.bench.emulated_board import located_faults
from masklab.bench.sharing import InputByte, ShareByte, Source
from masklab.ciphers.base import Bytes, Transcript
from masklab.options import BenchOptions
from masklab.toolchain.elf import Elf


class Await(NamedTuple):
    #: "rise" or "fall" of the trigger, "visit" of an address, "enter" to note the function just
    #: visited, or "return" of that function.
    event: str
    address: int = 0
    visits: int = 1


class Window(NamedTuple):
    """What passes before recording starts, and what passes until it stops."""

    before: list[Await]
    during: list[Await]


UNDER_TRIGGER = Window([Await("rise")], [Await("fall")])


class Site(NamedTuple):
    """An instruction from which runs may differ, and how they are brought back in step."""

    address: int
    #: Where their paths meet again; None if on returning from the function.
    rejoin: int | None
    #: The cycles that the way there takes in each trace. With none, it is left out.
    room: int


class Outcome(NamedTuple):
    #: As the firmware gave them.
    outputs: Bytes
    #: The cycles of each trace's region.
    lengths: NDArray[np.uint64]
    #: The first instructions that differed between traces in lockstep.
    varying_flow: int | None
    varying_address: int | None
    recorded_varying_flow: int | None


def run_rows(
    batch: _native.Batch,
    first_index: int,
    inputs: Bytes,
    output_bytes: int,
    traces: NDArray[np.int16] | None = None,
    to_end: bool = True,
) -> Outcome:
    outputs = np.empty((len(inputs), output_bytes), np.uint8)
    lengths = np.empty(len(inputs), np.uint64)
    varying = batch.run(
        first_index=first_index,
        inputs=np.ascontiguousarray(inputs),
        outputs=outputs,
        traces=np.empty((len(inputs), 0), np.int16) if traces is None else traces,
        lengths=lengths,
        compute=compute.for_emulator(),
        to_end=to_end,
    )
    return Outcome(outputs, lengths, *varying)


class Entry(ABC):
    #: The region `all`.
    whole: Window = UNDER_TRIGGER
    output_bytes: int
    #: Whether the code's masks, if it has any, differ from trace to trace.
    is_randomised = True
    #: Those of the snapshots that are made from now on.
    sites: Sequence[Site] = ()

    def __init__(self, elf: Elf, options: BenchOptions) -> None:
        self.elf, self.options = elf, options

    @abstractmethod
    def batch(self, options: BenchOptions, window: Window) -> _native.Batch:
        """A snapshot that leaks as `options` say."""

    @abstractmethod
    def inputs(self, first_index: int, runs: Transcript) -> Bytes:
        """A row for each run."""

    @abstractmethod
    def decode(self, outputs: Bytes) -> Bytes: ...

    def input_bytes(self) -> list[InputByte] | None:
        """What each byte of such a row is; None if the inputs are encoded in it."""
        return None

    def sources(self) -> list[Source] | None:
        """The same as it was declared; None if all are secret, and the firmware shares them."""
        return None

    def share_bytes(self) -> tuple[int, dict[ShareByte, int]]:
        """An instruction that each run comes to with its inputs shared, and each byte's address."""
        return 0, {}

    def output_words(self) -> tuple[int, list[int]]:
        """An instruction that each run comes to with its outputs written, and their words."""
        return 0, []

    def run(
        self,
        batch: _native.Batch,
        first_index: int,
        runs: Transcript,
        traces: NDArray[np.int16] | None = None,
        to_end: bool = True,
    ) -> Outcome:
        """Runs that go to their end have their outputs checked, or filled in."""
        inputs = self.inputs(first_index, runs)
        with located_faults(self.elf):
            outcome = run_rows(batch, first_index, inputs, self.output_bytes, traces, to_end)
        if to_end:
            self.accept(batch, first_index, runs, self.decode(outcome.outputs))
        return outcome

    def accept(
        self, batch: _native.Batch, first_index: int, runs: Transcript, outputs: Bytes
    ) -> None:
        self.options.cipher.accept(runs, outputs, first_index)

    def completed(self, runs: Transcript) -> Transcript:
        """With the outputs that the firmware gives."""
        self.run(self.batch(self.options, self.whole), 0, runs)
        return runs
