"""Our harness is entered at its command handler, with the request already in RAM."""

from itertools import product

import numpy as np

from masklab import _native
from masklab.bench import protocol
from masklab.bench.emulated_board import EmulatedBoard
from masklab.bench.entries.base import Entry, Window
from masklab.bench.sharing import InputByte, ShareByte
from masklab.ciphers.base import Bytes, Transcript
from masklab.options import BenchOptions
from masklab.toolchain.elf import Elf

LINK_REGISTER = 14
# The bytes before the data in the firmware's `struct request` and `struct reply`.
REQUEST_HEADER, REPLY_HEADER = 3, 2


class HarnessEntry(Entry):
    def __init__(self, elf: Elf, options: BenchOptions, decrypt: bool) -> None:
        super().__init__(elf, options)
        self._decrypt = decrypt
        example = options.cipher.in_commands(options.cipher.example(decrypt))
        self.request = (
            elf.symbol("request").address + REQUEST_HEADER,
            example.keys.size + example.sent.size,
        )
        self.output_bytes = REPLY_HEADER + example.returned.size

    def board(self, options: BenchOptions, markers: tuple[int, int]) -> EmulatedBoard:
        """About to handle a request, with the trigger to be high between those markers."""
        board = EmulatedBoard(self.elf, options)
        board.exchange(protocol.choose_region(*markers))
        self._prepare(board)
        board.native.send(protocol.run_example(options.cipher, self._decrypt).frame())
        board.run(until=self.elf.symbol("handle_request", is_code=True).address)
        return board

    def _prepare(self, board: EmulatedBoard) -> None:
        """What is said to the harness before the snapshot, beyond the region."""

    @property
    def _input_places(self) -> list[tuple[int, int]]:
        return [self.request]

    @property
    def _output_places(self) -> list[tuple[int, int]]:
        return [(self.elf.symbol("reply").address, self.output_bytes)]

    def batch(
        self, options: BenchOptions, window: Window, markers: tuple[int, int] = (0, 1)
    ) -> _native.Batch:
        """A user's code has only those two markers around it."""
        board = self.board(options, markers)
        return _native.Batch(
            board.native,
            max_cycles=board.max_cycles,
            until=board.native.registers[LINK_REGISTER] & ~1,
            input_at=self._input_places,
            output_at=self._output_places,
            window=window,
            sites=self.sites,
        )

    def inputs(self, first_index: int, runs: Transcript) -> Bytes:
        return np.hstack([runs.keys, runs.sent])

    def input_bytes(self) -> list[InputByte] | None:
        return [InputByte("secret")] * self.request[1]

    def share_bytes(self) -> tuple[int, dict[ShareByte, int]]:
        shares, places = self.options.shares, {}
        example = self.options.cipher.example(self._decrypt)
        inputs = ("key", "cipher_key", example.keys), ("plaintext", "cipher_block", example.sent)
        for role, name, sent in inputs:
            variable = self.elf.symbol(name)
            for offset, share in product(
                range(min(sent.size, variable.size // shares)), range(shares)
            ):
                # The harness reads its words big-endian, and keeps the shares of each together.
                word, lane = offset // 4, 3 - offset % 4
                address = variable.address + 4 * (word * shares + share) + lane
                places[ShareByte(role, offset, share, lane)] = address
        return self.elf.symbol("operation_run", is_code=True).address, places

    def decode(self, outputs: Bytes) -> Bytes:
        protocol.check_status(int(outputs[:, 0].max()))
        return outputs[:, REPLY_HEADER:]
