"""What is known at a statement: which registers are public, and which are free."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from masklab.flow.meetings import Step
from masklab.hardening.instructions import LR, SP, Instruction
from masklab.hardening.statements import Source, Statement

GENERAL = [*range(13), LR]
#: How many statements ahead anything is looked for.
HORIZON = 48
#: A compiler's function may leave anything in these when it returns.
FREE_AT_RETURN = {2, 3, 12}


@dataclass
class Contents:
    """Of the registers, in all the runs of one instruction."""

    #: Those that ever hold a share or a mask there.
    soiled: set[int]
    #: Those that the code itself has shown to be public. Any other may be a caller's share.
    public: set[int]


def contents(steps: list[Step], statements: dict[int, Statement]) -> dict[Statement, Contents]:
    found, soiled, public = dict[Statement, Contents](), set[int](), set[int]()
    for step in steps:
        statement = statements.get(step.address)
        instruction = statement and statement.instruction
        if instruction:
            public |= (
                set(instruction.address_registers[:1] if instruction.accesses_memory else ())
                - soiled
            )
        if statement:
            seen = found.setdefault(statement, Contents(set(), set(public)))
            seen.soiled |= soiled
            seen.public &= public
        if not instruction:  # code that is not the user's follows the calling convention
            public -= {0, 1, 2, 3, 12, LR} if not statement else set()
        elif instruction.computes and instruction.reads <= public | {SP}:
            public |= instruction.changes
        else:
            public -= instruction.changes
        for register, is_share in step.written.items():
            (soiled.add if is_share else soiled.discard)(register)
        public -= soiled
    return found


class Ahead:
    """The straight code from a statement on."""

    def __init__(self, source: Source, at: int, conditional: Container[Statement]) -> None:
        self._source, self._conditional = source, conditional
        self._statements = source.statements[at : at + HORIZON]

    def is_conditional(self, statement: Statement) -> bool:
        return bool(statement.condition) or statement in self._conditional

    def block(self) -> Iterator[tuple[Statement, Instruction]]:
        """Up to a label, a jump, or anything whose effects are not all known."""
        for statement in self._statements:
            instruction = statement.instruction
            if not (instruction and instruction.is_plain) or self.is_conditional(statement):
                return
            yield statement, instruction

    def free(self) -> list[int]:
        """The registers that are filled before they are read, the soonest first."""
        free, decided = [], set[int]()
        for statement in self._statements:
            if statement.is_label or statement.if_then:
                continue
            if not (instruction := statement.instruction):
                break
            decided |= instruction.reads
            if self.is_conditional(statement):
                decided |= instruction.changes
            else:
                filled = [*instruction.results]
                if instruction.returns and self._source.is_compiled:
                    filled += sorted(FREE_AT_RETURN)
                free += [each for each in filled if each not in decided and each in GENERAL]
                decided.update(filled)
            if instruction.jumps:
                break
        return free
