"""Assembly as a list of statements, which remedies edit and which is written out again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from masklab.hardening.instructions import Instruction

COMMENT_COLUMN = 40
_IF_THEN = re.compile(r"i(t[te]{0,3})\s+([a-z]{2})", re.IGNORECASE)
_PAIRS = ["eq ne", "cs cc", "hs lo", "mi pl", "vs vc", "hi ls", "ge lt", "gt le"]
_OPPOSITE = {a: b for pair in map(str.split, _PAIRS) for a, b in (pair, pair[::-1])}


@dataclass(eq=False)
class Statement:
    """A label, a directive or one instruction."""

    text: str
    #: The file and line of the user's that it came from.
    origin: tuple[str, int]
    comment: str = ""
    #: It has an IT of its own before it.
    condition: str | None = None
    is_added: bool = False
    #: The remedies that it has been given, so that none is tried for ever.
    tried: list[str] = field(default_factory=list)
    #: Of the latest build; None if it is no single instruction, or was not linked.
    instruction: Instruction | None = None

    @property
    def is_label(self) -> bool:
        return self.text.endswith(":")

    @property
    def if_then(self) -> list[str]:
        """If it is an IT: the conditions of the instructions behind it."""
        if not (found := _IF_THEN.fullmatch(self.text)):
            return []
        first = found[2].lower()
        return [first if letter == "t" else _OPPOSITE[first] for letter in found[1].lower()]

    def like(
        self, mnemonic: str, operands: str, comment: str, conditional: bool = False
    ) -> "Statement":
        """A new one beside it, which if `conditional` runs only when this does."""
        condition = self.condition if conditional else None
        name, dot, width = mnemonic.partition(".")
        text = f"{name + (condition or '') + dot + width:7} {operands}"
        return Statement(text, self.origin, comment, condition, is_added=True)

    def lines(self) -> Iterator[str]:
        if self.condition:
            yield f"    it      {self.condition}"
        line = self.text if self.is_label else f"    {self.text}"
        yield f"{line:{COMMENT_COLUMN - 1}} @ {self.comment}" if self.comment else line


@dataclass
class Source:
    name: str
    statements: list[Statement]
    #: A compiler wrote it, so its calls and returns follow the calling convention.
    is_compiled: bool

    def numbered(self) -> list[tuple[str, Statement | None]]:
        """Each line, with the statement that it is. A comment names each change of origin."""
        lines: list[tuple[str, Statement | None]] = []
        origin = None
        for statement in self.statements:
            if statement.origin != origin and statement.text[0] != "." and not statement.is_label:
                origin = statement.origin
                lines.append(("@ {}:{}".format(*origin), None))
            *before, own = statement.lines()
            lines += [*((line, None) for line in before), (own, statement)]
        return lines

    def text(self) -> str:
        return "".join(f"{line}\n" for line, _ in self.numbered())

    def replace(self, old: Statement, new: list[Statement]) -> None:
        at = self.statements.index(old)
        self.statements[at : at + 1] = new

    def blocks_of_if_then(self) -> dict[Statement, list[Statement]]:
        """For each instruction under an IT: that IT, and all its instructions."""
        blocks, block, left = {}, list[Statement](), 0
        for statement in self.statements:
            if conditions := statement.if_then:
                block, left = [statement], len(conditions)
            elif left and not statement.is_label and statement.text[0] != ".":
                block.append(statement)
                blocks[statement], left = block, left - 1
        return blocks

    def dissolve(self, block: list[Statement]) -> None:
        """Gives each instruction an IT of its own, so that others fit between them."""
        head, *members = block
        for member, condition in zip(members, head.if_then, strict=True):
            member.condition = condition
        self.statements.remove(head)
