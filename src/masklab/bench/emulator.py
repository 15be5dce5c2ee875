"""The emulated bench: batches that enter at the command handler, from a snapshot."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute
from masklab.bench import protocol
from masklab.bench.base import Bench
from masklab.bench.board import EmulatedBoard, located_faults
from masklab.bench.survey import Span
from masklab.ciphers.base import Bytes, Transcript
from masklab.errors import BenchError
from masklab.options import CaptureOptions
from masklab.toolchain.elf import Elf

LINK_REGISTER, MARKER_STORE_BYTES = 14, 2
# The bytes before the data in the firmware's `struct request` and `struct reply`.
REQUEST_HEADER, REPLY_HEADER = 3, 2
USUAL_BATCH_BYTES, MAX_BATCH_BYTES, MAX_BATCH_TRACES = 32 << 20, 256 << 20, 16384

# Rough, for --dry-run: one core's speed, and the cost of a recorded cycle in unrecorded ones.
CYCLES_PER_SECOND, RECORDING_COST = 2e9, 4


class EmulatedBench(Bench):
    origin = "simulated"

    def __init__(self, elf: Elf, options: CaptureOptions) -> None:
        super().__init__(elf, options)
        self.setup = self._setup_from(
            self.survey.offsets(self.span),
            scale=1 / _native.CODES_PER_BIT,
            code_range=(-32768, 32767),
        )
        self.board = self.snapshot(options)

    def snapshot(self, options: CaptureOptions, span: Span | None = None) -> EmulatedBoard:
        """About to handle a request, and leaking as `options` say."""
        board = EmulatedBoard(self.elf, options)
        board.exchange(protocol.choose_region(*span or self.span))
        board.native.send(protocol.run_example(options.cipher, options.decrypt).frame())
        board.run(until=self.elf.symbols["handle_request"])
        return board

    @property
    def state_rows(self) -> int:
        return self.options.cipher.block_bytes // 4

    def _run_to_trigger_end(
        self, board: EmulatedBoard, first_index: int, input_at: int, inputs: Bytes, samples: int
    ) -> tuple[NDArray[np.int16], NDArray[np.uint32]]:
        """The traces, and the state's shares at their end."""
        count = len(inputs)
        traces = np.empty((count, samples), np.int16)
        shares = np.empty((count, self.state_rows * self.options.shares), "<u4")
        with located_faults(self.elf):
            board.native.run_batch(
                max_cycles=board.max_cycles,
                until=None,
                first_index=first_index,
                input_at=input_at,
                inputs=np.ascontiguousarray(inputs),
                output_at=self.elf.symbols["cipher_block"],
                outputs=shares.view(np.uint8),
                traces=traces,
                lengths=np.empty(count, np.uint64),
                compute=compute.native(),
                ends_with_trigger=True,
            )
        return traces, shares.reshape(count, self.state_rows, -1)

    def state_at(self, marker: int, first_index: int, runs: Transcript) -> NDArray[np.uint32]:
        """The shares that these traces have at a marker: traces x rows x shares."""
        board, at = (
            self.snapshot(self.options, Span(marker - 1, marker)),
            self.elf.symbols["request"] + REQUEST_HEADER,
        )
        return self._run_to_trigger_end(
            board, first_index, at, np.hstack([runs.keys, runs.sent]), 1
        )[1]

    def entered_at(self, span: Span) -> Callable[[NDArray[np.uint32]], NDArray[np.int16]]:
        """A function that puts shares of its choice into the state there, and traces the span."""
        board, address = self.snapshot(self.options, span), self.survey.markers[span.first].address
        for earlier in self.survey.markers[: span.first]:
            if earlier.address == address:
                board.run(until=address)
                board.run(until=address + MARKER_STORE_BYTES)
        board.run(until=address)

        def trace(states: NDArray[np.uint32]) -> NDArray[np.int16]:
            inputs = states.astype("<u4").reshape(len(states), -1).view(np.uint8)
            return self._run_to_trigger_end(
                board, 0, self.elf.symbols["cipher_block"], inputs, self.survey.cycles(span)
            )[0]

        return trace

    @property
    def batch_traces(self) -> int:
        """Enough to fill every lane of every core, where memory allows."""
        trace_bytes, full = 2 * self.samples, _native.LANES * compute.threads()
        usual = min(USUAL_BATCH_BYTES // trace_bytes, MAX_BATCH_TRACES) // full * full
        return max(1, min(max(usual, full), MAX_BATCH_BYTES // trace_bytes))

    def estimate(self) -> tuple[int, float]:
        cycles = self.survey.cycles(self.survey.regions["all"])
        return 1, (cycles + RECORDING_COST * self.samples) / CYCLES_PER_SECOND / compute.threads()

    def acquire(
        self, first_index: int, runs: Transcript, traces: NDArray[np.int16]
    ) -> Bytes | None:
        # A run that stops early has no output, so a few of each batch run to their end.
        checked = min(len(traces), _native.LANES) if self.options.stop_early else len(traces)
        for rows, to_end in (slice(0, checked), True), (slice(checked, None), False):
            if len(traces[rows]):
                self.run(
                    self.board, first_index + rows.start, runs.rows(rows), traces[rows], to_end
                )
        if not self.options.profiling:
            return None
        shares = self.state_at(
            self.survey.regions[f"round{self.profiled_round + 1}"].first, first_index, runs
        )
        masks = shares.reshape(len(shares), -1).view(np.uint8)
        if not self.shares_fit(masks, runs):
            raise BenchError("The firmware's shares do not add up to the model's state.")
        return masks

    def run(
        self,
        board: EmulatedBoard,
        first_index: int,
        runs: Transcript,
        traces: NDArray[np.int16],
        to_end: bool,
    ) -> None:
        replies = np.empty((len(traces), REPLY_HEADER + runs.returned.shape[1]), np.uint8)
        lengths = np.empty(len(traces), np.uint64)
        with located_faults(self.elf):
            varying = board.native.run_batch(
                max_cycles=board.max_cycles,
                until=board.native.registers[LINK_REGISTER] & ~1,
                first_index=first_index,
                input_at=self.elf.symbols["request"] + REQUEST_HEADER,
                inputs=np.ascontiguousarray(np.hstack([runs.keys, runs.sent])),
                output_at=self.elf.symbols["reply"],
                outputs=replies,
                traces=traces,
                lengths=lengths,
                compute=compute.native(),
                ends_with_trigger=not to_end,
            )
        if to_end:
            _check_outputs(replies, runs.returned, first_index)
        # Either would leak in a way that the samples do not show.
        for address, what in zip(varying, ("Control flow", "An address"), strict=True):
            if address is not None:
                raise BenchError(
                    f"{what} depends on the data at {self.elf.describe(address)}. "
                    "Make that code constant-time."
                )
        if (lengths != self.samples).any():
            raise BenchError(
                f"The region took {lengths[lengths != self.samples][0]} cycles, and "
                f"{self.samples} on other data. Make the firmware constant-time."
            )


def _check_outputs(replies: Bytes, expected: Bytes, first_index: int) -> None:
    protocol.check_status(int(replies[:, 0].max()))
    for row in np.flatnonzero((replies[:, REPLY_HEADER:] != expected).any(axis=1))[:1]:
        raise BenchError(
            f"Trace {first_index + row} has a wrong output: the firmware gave "
            f"{replies[row, REPLY_HEADER:].tobytes().hex()} and the model "
            f"{expected[row].tobytes().hex()}. Mend the firmware; the batch was dropped."
        )
