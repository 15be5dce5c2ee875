"""A function of a user's ELF is called by a stub of ours, on a chip that needs no start-up code."""

import struct

from masklab import _native
from masklab.bench.emulated_board import located_faults, native_board
from masklab.bench.entries import memory
from masklab.bench.entries.base import Await, Window
from masklab.bench.entries.placed import PlacedEntry
from masklab.ciphers.base import Bytes
from masklab.options import BenchOptions
from masklab.targets.own.placement import Part
from masklab.toolchain.elf import Elf

# Where no chip has anything: the stub, and then stack, frames and arguments, in rising order.
STUB, STACK, STACK_BYTES = 0x3E000000, 0x3F000000, 128 << 10
ARENA = STACK + STACK_BYTES
#: More than one push takes, so that an overflow is seen before it faults.
STACK_MARGIN = 256
MOVW, MOVT, IP = 0xF240, 0xF2C0, 12
COUNT_DOWN_R0 = [0x3801, 0xD1FD]
PUSH_R4, SP_FROM_IP, POP_R0_TO_R3, CALL_IP, STAY = 0xB410, 0x46E5, 0xBC0F, 0x47E0, 0xE7FE
POP_R4, STORE_R0_AND_R1_AT_R4 = 0xBC10, 0xC403


def _move(opcode: int, register: int, half: int) -> list[int]:
    return [
        opcode | half >> 1 & 0x400 | half >> 12,
        half << 4 & 0x7000 | register << 8 | half & 255,
    ]


def _set(register: int, word: int) -> list[int]:
    return _move(MOVW, register, word & 0xFFFF) + _move(MOVT, register, word >> 16)


class CallEntry(PlacedEntry):
    def __init__(self, elf: Elf, options: BenchOptions) -> None:
        super().__init__(elf, options)
        self._place(options, ARENA)
        self.output_bytes = self.sharing.output_bytes

        # It first waits for the RNG's first word, at 4 cycles a turn.
        stub = [0] * 4 + _set(0, options.rng_period // 4 + 1) + COUNT_DOWN_R0
        self._snapshot_at = STUB + 2 * len(stub)
        for function, offset, words in self._placement.frames:
            # What a set-up function leaves in the core would meet the traced one's first values.
            stub += [half for register in range(4, 12) for half in _move(MOVW, register, 0)]
            stub += [PUSH_R4, *_set(IP, ARENA + offset), SP_FROM_IP, POP_R0_TO_R3]
            if None in words:  # and so would a share that the bus carried to its register
                stub += [PUSH_R4, POP_R4]
            stub += [*_set(IP, elf.symbol(function, is_code=True).address | 1), CALL_IP]
        returns_to = STUB + 2 * len(stub)
        self.whole = Window([Await("visit", returns_to - 2)], [Await("visit", returns_to)])
        if returned := self._placement.returned:
            stub += [*_set(4, self._address(returned)), STORE_R0_AND_R1_AT_R4]
        self._stub = struct.pack(f"<2I{len(stub) - 3}H", ARENA, STUB + 9, *stub[4:], STAY)
        self._until = STUB + 2 * len(stub)

    @property
    def _shared_at(self) -> int:
        return self._snapshot_at

    @property
    def _finished_at(self) -> int:
        return self._until

    def batch(self, options: BenchOptions, window: Window) -> _native.Batch:
        elf, banks, placement = self.elf, memory.ram(self.elf), self._placement
        code = [(STUB, self._stub), *memory.code(elf)]
        ours = STACK, STACK_BYTES + placement.arena_bytes
        board = native_board(elf, options, None, code, [ours, *banks])
        for address, data in (part for bank in banks for part in memory.overlaps(elf, bank)):
            board.write_ram(address, data)
        for frame in placement.frames:
            words = (self._address(w) if isinstance(w, Part) else w or 0 for w in frame.words)
            board.write_ram(ARENA + frame.offset, struct.pack(f"<{len(frame.words)}I", *words))
        for part, data in placement.presets():
            # A variable of the ELF's keeps its own first value, unless it is given one.
            if any(data) or part.symbol in self._constant_variables:
                board.write_ram(self._address(part), data)
        for address, word in options.resolved_target.chip.start_up:
            board.write_peripheral(address, word)
        board.set_stack_floor(STACK + STACK_MARGIN)
        with located_faults(elf):
            board.run(10_000, self._snapshot_at)
        return _native.Batch(
            board,
            max_cycles=self._layout.max_cycles,
            until=self._until,
            input_at=self._extents(placement.inputs),
            output_at=self._extents(placement.outputs),
            window=window,
            sites=self.sites,
        )

    @property
    def _constant_variables(self) -> set[str]:
        return {each.symbol for each in self._layout.argument if each.symbol and each.hex}

    def decode(self, outputs: Bytes) -> Bytes:
        return self.sharing.join(outputs)
