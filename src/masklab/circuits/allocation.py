"""Registers and memory for the linear passes of a masked layer, as seen by one share index."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

#: Those that firmware/masking/layer.inc leaves free.
REGISTERS = ("r0", "r1", "r2", "r3", "r6", "r7", "r8", "r9", "r10")
SUFFIXES = {8: "b", 16: "h", 32: ""}


class Slot(NamedTuple):
    """Where a wire lies: slots fill one shared word after another, from its low end."""

    base: str
    number: int


class Compute(NamedTuple):
    """An XOR of two operands, a NOT of one, or zero from none."""

    wire: int
    operands: tuple[int, ...]


class Put(NamedTuple):
    wire: int
    slot: Slot
    #: Also clears the other slots of the word, of which this is the first.
    whole_word: bool = False

    @property
    def operands(self) -> tuple[int, ...]:
        return (self.wire,)


Step = Compute | Put


class Instruction(NamedTuple):
    text: str
    #: For a load, the one that it writes.
    registers: tuple[str, ...]
    slot: Slot | None = None
    is_load: bool = False


class Allocator:
    """Turns passes into instructions. Registers are empty between passes, since gadgets run there.

    When they run out, the wire that is needed last goes to the scratch area.
    """

    def __init__(self, steps: Iterable[Step], width: int, reserved_words: int) -> None:
        self._width, self._per_word = width, 32 // width
        self._uses: defaultdict[int, deque[int]] = defaultdict(deque)
        for time, step in enumerate(steps):
            for wire in step.operands:
                self._uses[wire].append(time)
        self._slots: dict[int, Slot] = {}
        self._first_spare = self._slot_count = reserved_words * self._per_word
        self._spare_slots: list[int] = []
        self._held: dict[int, str] = {}
        self._free: deque[str] = deque()
        self._code: list[Instruction] = []

    @property
    def scratch_words(self) -> int:
        return -(-self._slot_count // self._per_word)

    def lies_in(self, wire: int, slot: Slot) -> None:
        if self._uses[wire]:
            self._slots[wire] = slot

    def run(self, steps: Sequence[Step]) -> list[Instruction]:
        self._code, self._free = [], deque(REGISTERS)
        for step in steps:
            if isinstance(step, Put):
                self._put(step)
            else:
                self._compute(step)
        for wire in list(self._held):
            self._evict(wire)
        return self._code

    def _compute(self, step: Compute) -> None:
        sources = [self._fetch(wire, step.operands) for wire in step.operands]
        self._used(step.operands)
        result = self._held[step.wire] = self._take_register(())
        operands = ", ".join([*sources, "flip"][:2])
        text = f"eor     {result}, {operands}" if sources else f"movs    {result}, #0"
        self._code.append(Instruction(text, (result, *sources)))

    def _put(self, step: Put) -> None:
        base, first = step.slot
        covered = range(first, first + (self._per_word if step.whole_word else 1))
        for wire, slot in list(self._slots.items()):
            if slot.base == base and slot.number in covered:
                self._fetch(wire, ())
                del self._slots[wire]
        register = self._fetch(step.wire, ())
        self._code.append(self._access("str", register, step.slot, step.whole_word))
        self._used(step.operands)

    def _used(self, wires: Sequence[int]) -> None:
        for wire in wires:
            self._uses[wire].popleft()
            if not self._uses[wire]:
                self._free.append(self._held.pop(wire))
                slot = self._slots.pop(wire, None)
                if slot and slot.base == "scratch" and slot.number >= self._first_spare:
                    heapq.heappush(self._spare_slots, slot.number)

    def _fetch(self, wire: int, pinned: Sequence[int]) -> str:
        if wire not in self._held:
            self._held[wire] = self._take_register(pinned)
            self._add_load(self._access("ldr", self._held[wire], self._slots[wire]))
        return self._held[wire]

    def _add_load(self, load: Instruction) -> None:
        """Right behind the load before, if it can go there: it then costs one cycle, not two."""
        position = len(self._code)
        for earlier in reversed(range(position)):
            other = self._code[earlier]
            if other.is_load:
                position = earlier + 1
            if other.is_load or load.registers[0] in other.registers or other.slot == load.slot:
                break
        self._code.insert(position, load)

    def _take_register(self, pinned: Sequence[int]) -> str:
        if not self._free:
            self._evict(max(self._held.keys() - pinned, key=lambda w: (self._uses[w][0], w)))
        return self._free.popleft()

    def _evict(self, wire: int) -> None:
        register = self._held.pop(wire)
        self._free.append(register)
        if wire not in self._slots:
            if not self._spare_slots:
                self._spare_slots.append(self._slot_count)
                self._slot_count += 1
            self._slots[wire] = Slot("scratch", heapq.heappop(self._spare_slots))
            self._code.append(self._access("str", register, self._slots[wire]))

    def _access(self, verb: str, register: str, slot: Slot, whole: bool = False) -> Instruction:
        word, lane = divmod(slot.number, self._per_word)
        text = f"SLOT    {verb}{'' if whole else SUFFIXES[self._width]}, {register}, {slot.base}"
        text += f", {word}, {lane * self._width // 8}" if lane else f", {word}"
        return Instruction(text, (register,), slot, is_load=verb == "ldr")
