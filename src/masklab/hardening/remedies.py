"""The edits that keep values apart at one statement, the cheapest first."""

import re
from typing import NamedTuple

from masklab.flow.meetings import Meeting, Meetings, Step
from masklab.hardening import instructions
from masklab.hardening.instructions import BLOCK_LOADS, BLOCK_STORES, LOADS, NAMES, PC, SP, STORES
from masklab.hardening.splitting import single_transfers
from masklab.hardening.statements import Statement
from masklab.hardening.surroundings import GENERAL, Ahead, Contents

#: The word below the stack takes dummy loads and stores. It belongs to nobody.
SLOT = "[sp, #-4]"
#: A component, or the number of a register.
Holder = str | int
LATCHES: set[Holder] = {"latch_a", "latch_b"}
#: Any instruction on public values clears these. The buses among them fall to zero when unused.
OPERANDS: set[Holder] = {
    *LATCHES,
    "alu",
    "port_a",
    "port_b",
    "moved_a",
    "held_b",
    "loaded_b",
    "unshifted_b",
    "discarded",
}
OPERANDS |= {"load_lanes", "store_lanes", "result_bus", "address_bus", "ram_bus", "ram_read"}
LOAD_BUSES: set[Holder] = {"load_bus"}
STORE_BUSES: set[Holder] = {"store_bus"}
ANY_ACCESS: set[Holder] = {"data_bus", "ram_word", "ram_lanes"}
#: These may show the old value of an instruction's destination.
SHOW_DESTINATION = {"port_a", "port_b", "moved_a", "loaded_b"}
#: How often one statement is given clearing instructions.
MOST_CLEARINGS = 4


def holder(meeting: Meeting) -> Holder:
    return meeting.register if meeting.register >= 0 else meeting.component


class Edit(NamedTuple):
    #: Statements, with those that take their places.
    replaced: dict[Statement, list[Statement]]
    #: What is public when the statement runs.
    cleared: set[Holder]
    writes_slot: bool = False


class Site:
    def __init__(
        self,
        statement: Statement,
        step: Step,
        met: list[Meeting],
        why: dict[Holder, str],
        ahead: Ahead,
        known: dict[Statement, Contents],
    ) -> None:
        """`why` has a comment for each holder in which something meets."""
        self._statement, self._step, self._why, self._ahead = statement, step, why, ahead
        self._known, self._holders = known, set(map(holder, met))
        self._instruction = statement.instruction or instructions.Instruction("unknown", "")
        self._soiled, self._free = known[statement].soiled, ahead.free()
        self._public = next((NAMES[r] for r in GENERAL if r in known[statement].public), None)
        self._is_within_block = any(m.other in {x.word for x in step.meetings} for m in met)

    def _comment(self, holders: set[Holder] | None = None) -> str:
        chosen = [text for each, text in self._why.items() if holders is None or each in holders]
        return "; ".join(chosen[:2] or list(self._why.values())[:1])

    def _new(
        self,
        mnemonic: str,
        operands: str,
        holders: set[Holder] | None = None,
        conditional: bool = False,
    ) -> Statement:
        return self._statement.like(mnemonic, operands, self._comment(holders), conditional)

    def _first_try(self, remedy: str) -> bool:
        is_first = remedy not in self._statement.tried
        self._statement.tried.append(remedy)
        return is_first

    def remedy(self, meetings: Meetings, is_slot_public: bool, follows_access: bool) -> Edit | None:
        is_untouched = not (self._ahead.is_conditional(self._statement) or self._statement.tried)
        if is_untouched and (
            edit := self._swapped(meetings) or self._reordered() or self._renamed()
        ):
            self._statement.tried.append("free")
            return edit
        return (
            self._split() or self._out_of_place() or self._cleared(is_slot_public, follows_access)
        )

    def _swapped(self, meetings: Meetings) -> Edit | None:
        instruction, operands = self._instruction, self._step.operands
        if not (
            self._holders <= LATCHES
            and instruction.name in instructions.COMMUTATIVE
            and len(operands) == 2
        ):
            return None
        result, *sources = instruction.with_result(instruction.named[0]).split(", ")
        (a, before_a), (b, before_b) = operands["latch_a"], operands["latch_b"]
        if (
            len(sources) != 2
            or not all(each in NAMES[:SP] for each in sources)
            or not meetings.are_harmless([b, a], [before_a, before_b]).all()
        ):
            return None
        # The 16-bit form has no order of its own.
        swapped = self._new(
            f"{instruction.mnemonic.partition('.')[0]}.w", ", ".join([result, *sources[::-1]])
        )
        swapped.comment, swapped.tried = f"operands swapped: {swapped.comment}", ["free"]
        return Edit({self._statement: [swapped]}, set())

    def _reordered(self) -> Edit | None:
        """A later instruction on public values clears as well as a new one does."""
        if not self._holders <= LATCHES | {"alu"}:
            return None
        read, changed, sets_flags = set[int](), set[int](), False
        for statement, later in self._ahead.block():
            is_public = statement in self._known and not later.reads & self._known[statement].soiled
            is_free = not (
                later.reads & changed
                or later.changes & (read | changed)
                or (later.sets_flags and sets_flags)
            )
            is_binary = later.name in instructions.BINARY and not {SP, PC} & {*later.named}
            if (
                is_public
                and is_free
                and is_binary
                and not (statement.is_added or statement.tried or statement is self._statement)
            ):
                moved = Statement(
                    statement.text, statement.origin, f"moved up: {self._comment()}", tried=["free"]
                )
                return Edit(
                    {self._statement: [moved, self._statement], statement: []}, LATCHES | {"alu"}
                )
            read, changed, sets_flags = (
                read | later.reads,
                changed | later.changes,
                sets_flags or later.sets_flags,
            )
        return None

    def _renamed(self) -> Edit | None:
        """A free register that holds no share takes the result, for as long as that is needed."""
        first = self._instruction
        if not (first.computes or first.name in LOADS) or self._holders != {
            old := first.results[0]
        }:
            return None
        users, named = list[tuple[Statement, instructions.Instruction]](), set[int]()
        for statement, later in self._ahead.block():
            if users and old in later.changes:
                if old in later.reads or old not in later.results:
                    return None
                break
            named.update(later.named)
            if old in later.named:
                if later.name == "mul" or PC in later.named or len(later.transferred) > 1:
                    return None
                users.append((statement, later))
        else:
            return None
        new = next((r for r in self._free if r not in named | self._soiled | {*later.named}), None)
        if new is None:
            return None
        replaced = {}
        for statement, user in users:
            operands = (
                user.with_result(new)
                if statement is self._statement
                else re.sub(rf"\b{NAMES[old]}\b", NAMES[new], user.operands)
            )
            renamed = statement.like(
                user.mnemonic, operands, f"{NAMES[new]} for {NAMES[old]}: {self._comment()}"
            )
            renamed.tried, replaced[statement] = ["free"], [renamed]
        return Edit(replaced, set())

    def _split(self) -> Edit | None:
        block = self._instruction
        if block.name not in BLOCK_LOADS | BLOCK_STORES:
            return None
        # Clearing before it would mend only its first word, and only on a bus.
        is_soiled_within = (
            self._statement.tried
            or self._is_within_block
            or any(isinstance(each, int) or each == "memory" for each in self._holders)
        )
        if not is_soiled_within or not (singles := single_transfers(block)):
            return None
        comment = f"{block.name} split: {self._comment()}"
        return Edit(
            {self._statement: [self._statement.like(*single, comment, True) for single in singles]},
            set(),
        )

    def _out_of_place(self) -> Edit | None:
        """A result that must not meet the operand that it replaces goes by another register."""
        instruction = self._instruction
        if (
            instruction.name == "bfi"
            and instruction.named[0] in self._holders
            and self._first_try("bfc")
        ):
            field = ", ".join([instruction.parts[0], *instruction.parts[2:]])
            return Edit(
                {self._statement: [self._new("bfc", field, None, True), self._statement]}, set()
            )
        if not (instruction.computes or instruction.name in LOADS) or self._statement.condition:
            return None
        if (
            result := instruction.results[0]
        ) not in self._holders or result not in instruction.reads:
            return None
        spare, around = self._spare_register()
        if around and SP in instruction.named:
            return None
        name = "mul" if instruction.name == "mul" else instruction.mnemonic
        flags = [self._new("tst", f"{NAMES[result]}, {NAMES[result]}")] * (
            name != instruction.mnemonic
        )
        steps = [
            self._new(name, instruction.with_result(spare)),
            self._fill(result, None),
            self._new("mov", f"{NAMES[result]}, {NAMES[spare]}"),
            *flags,
        ]
        return Edit({self._statement: [*around[:1], *steps, *around[1:]]}, set())

    def _spare_register(self) -> tuple[int, list[Statement]]:
        """A free one, or else another with the push and the pop that save it."""
        unnamed = [each for each in (*self._free, *GENERAL) if each not in self._instruction.named]
        if unnamed[0] in self._free:
            return unnamed[0], []
        spare = min(
            unnamed,
            key=lambda each: (
                each in self._soiled,
                each not in self._known[self._statement].public,
            ),
        )
        return spare, [self._new(name, f"{{{NAMES[spare]}}}") for name in ("push", "pop")]

    def _fill(
        self, register: int | None, holders: set[Holder] | None, conditional: bool = False
    ) -> Statement:
        """A public value goes through the operands and the ALU, and into the register if any."""
        if public := self._public:
            target = public if register is None else NAMES[register]
            return self._new("orr.w", f"{target}, {public}, {public}", holders, conditional)
        return self._new(
            "add.w", f"{NAMES[SP if register is None else register]}, sp, #0", holders, conditional
        )

    def _cleared(self, is_slot_public: bool, follows_access: bool) -> Edit | None:
        statement, instruction, left = self._statement, self._instruction, set(self._holders)
        if (tries := statement.tried.count("clear")) >= MOST_CLEARINGS:
            return None
        statement.tried.append("clear")
        own = [each for each in instruction.results if each not in instruction.reads and each != PC]
        if left & SHOW_DESTINATION:
            left.update(own[:1])
        added, cleared, public = [], set[Holder](), self._public or "sp"
        is_load = instruction.name in LOADS | BLOCK_LOADS
        # Between two accesses a dummy load takes one cycle, and anything else two.
        is_in_row = is_load and is_slot_public and follows_access and not tries
        loads = bool(left & LOAD_BUSES) or (is_in_row and not left & (OPERANDS - LATCHES))

        if (
            "memory" in left
            and instruction.name in STORES
            and instruction.named[0] not in instruction.address_registers
        ):
            if public == "sp" and instruction.name != "str":
                public = NAMES[instruction.address_registers[0]]
            address = re.sub(
                r"\](!|, .*)", "]", instruction.operands[instruction.operands.index("[") :]
            )
            added.append(self._new(instruction.name, f"{public}, {address}", {"memory"}, True))
            cleared |= {"memory"} | (
                set() if statement.condition else STORE_BUSES | ANY_ACCESS | LATCHES
            )
        stores = bool((left - cleared) & (STORE_BUSES if loads else STORE_BUSES | ANY_ACCESS)) or (
            loads and not is_slot_public
        )
        if stores:
            added.append(
                self._new("str", f"{self._public or 'sp'}, {SLOT}", STORE_BUSES | ANY_ACCESS)
            )
            cleared |= STORE_BUSES | ANY_ACCESS | LATCHES
        if loads:
            if own and not statement.condition:
                added.append(self._new("ldr", f"{NAMES[own[0]]}, {SLOT}"))
                cleared.add(own[0])
            else:
                spare, around = self._spare_register()
                added += around or [self._new("ldr", f"{NAMES[spare]}, {SLOT}")]
                cleared.update([] if around else [spare])
            cleared |= LOAD_BUSES | ANY_ACCESS | LATCHES
        for register in own:
            if register in left - cleared:
                added.append(self._fill(register, {register, *OPERANDS}, conditional=True))
                cleared |= {register} | (set() if statement.condition else OPERANDS)
        if (left - cleared) & OPERANDS or not added:
            # It may as well clear a register whose share would meet the next value there.
            soiled = (each for each in self._free if each in self._soiled and each not in cleared)
            added.append(self._fill(freed := next(soiled, None), OPERANDS))
            cleared |= OPERANDS if freed is None else {freed, *OPERANDS}
        behind = []
        # The core reads two instructions on. A table of targets must stay right behind its jump.
        if instruction.jumps and "discarded" in left and PC not in instruction.reads:
            behind = [self._fill(None, {"discarded"}) for _ in range(2)]
        return Edit({statement: [*added, statement, *behind]}, cleared, stores)
