"""A function of a user's ELF is called by a stub of ours, on a chip that needs no start-up code."""

import struct

import numpy as np

from masklab import _native
from masklab.bench.emulated_board import located_faults, native_board
from masklab.bench.entries import memory
from masklab.bench.entries.base import Await, Entry, Window
from masklab.bench.sharing import InputByte, ShareByte, Sharing, argument_share_bytes
from masklab.ciphers.base import Bytes, Transcript
from masklab.options import BenchOptions
from masklab.toolchain.elf import Elf

# Where no chip has anything: the stub, and then stack, frames and arguments, in rising order.
STUB, STACK, STACK_BYTES = 0x3E000000, 0x3F000000, 128 << 10
FRAME_BYTES = 256
#: More than one push takes, so that an overflow is seen before it faults.
STACK_MARGIN = 256
MOVW, MOVT, IP = 0xF240, 0xF2C0, 12
COUNT_DOWN_R0 = [0x3801, 0xD1FD]
PUSH_R4, SP_FROM_IP, POP_R0_TO_R3, CALL_IP, STAY = 0xB410, 0x46E5, 0xBC0F, 0x47E0, 0xE7FE


def _move(opcode: int, register: int, half: int) -> list[int]:
    return [
        opcode | half >> 1 & 0x400 | half >> 12,
        half << 4 & 0x7000 | register << 8 | half & 255,
    ]


def _set(register: int, word: int) -> list[int]:
    return _move(MOVW, register, word & 0xFFFF) + _move(MOVT, register, word >> 16)


class CallEntry(Entry):
    def __init__(self, elf: Elf, options: BenchOptions) -> None:
        super().__init__(elf, options)
        assert options.layout
        self._layout = layout = options.layout
        self._sharing = Sharing(layout, options)
        self.output_bytes = self._sharing.output_bytes

        self._places, self._end = [], STACK + STACK_BYTES + 2 * FRAME_BYTES
        for argument, size in zip(layout.argument, self._sharing.sizes, strict=True):
            at = memory.variable(elf, argument, size) if argument.symbol else self._end
            self._places.append((at, size))
            self._end += size + 15 & ~7  # with a gap, since the bus shows a byte's neighbours

        # It first waits for the RNG's first word, at 4 cycles a turn.
        stub = [0] * 4 + _set(0, options.rng_period // 4 + 1) + COUNT_DOWN_R0
        self._snapshot_at, self._frames = STUB + 2 * len(stub), {}
        for number, (function, indices) in enumerate(layout.calls()):
            frame = STACK + STACK_BYTES + number * FRAME_BYTES
            words = []
            for index in indices:
                (address, _), value = self._places[index], layout.argument[index].value
                words.append(address if value is None else value)
            self._frames[frame] = b"".join((word % 2**32).to_bytes(4, "little") for word in words)
            # What a set-up function leaves in the core would meet the traced one's first values.
            stub += [half for register in range(4, 12) for half in _move(MOVW, register, 0)]
            stub += [PUSH_R4, *_set(IP, frame), SP_FROM_IP, POP_R0_TO_R3]
            stub += [*_set(IP, elf.symbol(function, is_code=True).address | 1), CALL_IP]
        self._stub = struct.pack(
            f"<2I{len(stub) - 3}H", STACK + STACK_BYTES, STUB + 9, *stub[4:], STAY
        )
        self._until = STUB + 2 * len(stub)
        self.whole = Window([Await("visit", self._until - 2)], [Await("visit", self._until)])

    def batch(self, options: BenchOptions, window: Window) -> _native.Batch:
        elf, banks = self.elf, memory.ram(self.elf)
        code = [(STUB, self._stub), *memory.code(elf)]
        board = native_board(elf, options, None, code, [(STACK, self._end - STACK), *banks])
        for address, data in (part for bank in banks for part in memory.overlaps(elf, bank)):
            board.write_ram(address, data)
        for address, frame in self._frames.items():
            board.write_ram(address, frame)
        for address, word in options.resolved_target.chip.start_up:
            board.write_peripheral(address, word)
        board.set_stack_floor(STACK + STACK_MARGIN)
        with located_faults(elf):
            board.run(10_000, self._snapshot_at)
        return _native.Batch(
            board,
            max_cycles=self._layout.max_cycles,
            until=self._until,
            input_at=[self._places[index] for index in self._sharing.inputs],
            output_at=[self._places[index] for index in self._layout.outputs],
            window=window,
        )

    def inputs(self, first_index: int, runs: Transcript) -> Bytes:
        return np.hstack(list(self._sharing.share(first_index, runs).values()))

    def input_bytes(self) -> list[InputByte]:
        return self._sharing.input_bytes()

    def share_bytes(self) -> tuple[int, dict[ShareByte, int]]:
        starts = {index: start for index, (start, _) in enumerate(self._places)}
        return self._snapshot_at, argument_share_bytes(self.options, starts)

    def decode(self, outputs: Bytes) -> Bytes:
        return self._sharing.join(outputs)
