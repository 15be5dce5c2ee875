"""Reading and setting the shares of our own firmware's state, partway through an emulated run."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from masklab import _native
from masklab.bench.base import Bench
from masklab.bench.emulated_board import EmulatedBoard, located_faults
from masklab.bench.entries import HarnessEntry
from masklab.bench.entries.base import run_rows
from masklab.bench.regions import Span
from masklab.ciphers.base import Bytes, Transcript

MARKER_STORE_BYTES = 2


def _to_trigger_end(
    board: EmulatedBoard, input_at: int, inputs: Bytes, first_index: int, symbol: str, samples: int
) -> tuple[NDArray[np.int16], Bytes]:
    """The traces, and the symbol's bytes at their end."""
    variable, traces = board.elf.symbol(symbol), np.empty((len(inputs), samples), np.int16)
    batch = _native.Batch(
        board.native,
        max_cycles=board.max_cycles,
        until=None,
        input_at=[(input_at, inputs.shape[1])],
        output_at=[(variable.address, variable.size)],
    )
    with located_faults(board.elf):
        return traces, run_rows(batch, first_index, inputs, variable.size, traces, False).outputs


def state_at(
    bench: Bench, marker: int, first_index: int, runs: Transcript, symbol: str = "cipher_block"
) -> NDArray[np.uint32]:
    """The shares that these traces have at a marker: traces x rows x shares."""
    options = bench.options
    entry = HarnessEntry(bench.elf, options, options.decrypt)
    board, inputs = entry.board(options, Span(marker - 1, marker)), entry.inputs(first_index, runs)
    _, shares = _to_trigger_end(board, entry.request[0], inputs, first_index, symbol, 0)
    return shares.view("<u4").reshape(len(shares), -1, options.shares)


def entered_at(bench: Bench, span: Span) -> Callable[[NDArray[np.uint32]], NDArray[np.int16]]:
    """A function that puts shares of its choice into the state there, and traces the span."""
    options, markers = bench.options, bench.region_map.markers
    board = HarnessEntry(bench.elf, options, options.decrypt).board(options, span)
    address = markers[span.first].address
    for earlier in markers[: span.first]:
        if earlier.address == address:
            board.run(until=address)
            board.run(until=address + MARKER_STORE_BYTES)
    board.run(until=address)

    def trace(states: NDArray[np.uint32]) -> NDArray[np.int16]:
        inputs = states.astype("<u4").reshape(len(states), -1).view(np.uint8)
        at, samples = bench.elf.symbols["cipher_block"], bench.region_map.cycles(span)
        return _to_trigger_end(board, at, inputs, 0, "cipher_block", samples)[0]

    return trace
