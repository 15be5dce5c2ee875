"""Our harness, in the build that plants shares. A row of input ends with the run's kind."""

from itertools import product

import numpy as np

from masklab import _native
from masklab.bench import planting, protocol
from masklab.bench.emulated_board import EmulatedBoard, located_faults
from masklab.bench.entries.base import run_rows
from masklab.bench.entries.harness import HarnessEntry
from masklab.bench.sharing import ShareByte, argument_share_bytes
from masklab.ciphers.base import Bytes, Transcript
from masklab.errors import BenchError
from masklab.options import BenchOptions
from masklab.toolchain import glue
from masklab.toolchain.elf import Elf

#: Added to a trace's index, it gives masks that no trace has.
OTHER_MASKS = 1 << 40


class PlantingEntry(HarnessEntry):
    """It plants the arguments of a user's function, whose values and outputs stay as they are."""

    def _prepare(self, board: EmulatedBoard) -> None:
        board.exchange(protocol.plant(bytes(1)))

    @property
    def _input_places(self) -> list[tuple[int, int]]:
        return [self.request, (self.elf.symbol("planting").address, 1)]

    def inputs(self, first_index: int, runs: Transcript) -> Bytes:
        equal = planting.are_equal(self.options, first_index, len(runs.keys))
        assert equal is not None
        kinds = planting.kinds(self.options, equal)
        return np.column_stack([super().inputs(first_index, runs), kinds])

    def input_bytes(self) -> None:
        return None

    def share_bytes(self) -> tuple[int, dict[ShareByte, int]]:
        assert self.options.layout
        variables = enumerate(self.options.layout.argument)
        symbols, shares = self.elf.symbols, self.options.shares
        addresses = {
            index: range(symbols[name], symbols[name] + argument.size(shares))
            for index, argument in variables
            if (name := argument.symbol or glue.variable(index)) in self.elf.symbols
        }
        places = argument_share_bytes(self.options, addresses)
        return self.elf.symbol("call_scrubbed", is_code=True).address, places


class StatePlantingEntry(PlantingEntry):
    """It plants all shared words of one of our ciphers, where the region starts.

    No model knows the output then. It must be that of a run with the same values in other shares,
    and the same build must give the model's output when it plants nothing.
    """

    def __init__(self, elf: Elf, options: BenchOptions, decrypt: bool) -> None:
        super().__init__(elf, options, decrypt)
        self._words = planting.shared_words(elf, options.shares)
        self._has_met_model = False

    def share_bytes(self) -> tuple[int, dict[ShareByte, int]]:
        places = {
            ShareByte("state", word - self._words.start, share, 0): word + 4 * share
            for word, share in product(self._words, range(self.options.shares))
        }
        return self.elf.symbol("planting_done", is_code=True).address, places

    def _outputs(self, batch: _native.Batch, first_index: int, inputs: Bytes) -> Bytes:
        with located_faults(self.elf):
            return self.decode(run_rows(batch, first_index, inputs, self.output_bytes).outputs)

    def accept(
        self, batch: _native.Batch, first_index: int, runs: Transcript, outputs: Bytes
    ) -> None:
        inputs = self.inputs(first_index, runs)
        if not self._has_met_model:
            unplanted = np.column_stack([inputs[:1, :-1], np.uint8(0)])
            first = runs.rows(slice(1))
            super().accept(batch, first_index, first, self._outputs(batch, first_index, unplanted))
            self._has_met_model = True
        inputs[:, -1] &= ~np.uint8(planting.Kind.EQUAL)
        is_wrong = (outputs != self._outputs(batch, first_index + OTHER_MASKS, inputs)).any(axis=1)
        if is_wrong.any():
            raise BenchError(
                f"Trace {first_index + int(is_wrong.argmax())} has a wrong output: other shares of "
                "the same planted values give another. Mend the firmware."
            )
        runs.returned[:] = outputs
