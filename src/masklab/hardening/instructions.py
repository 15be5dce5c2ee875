"""What an instruction reads and writes, from its disassembly. In doubt it reads and changes all
the registers that it names."""

import re
from dataclasses import dataclass
from functools import cached_property

from masklab.assess.places import REGISTER_NAMES

SP, LR, PC = 13, 14, 15
NAMES = REGISTER_NAMES[: PC + 1]
REGISTER = re.compile(rf"\b({'|'.join(NAMES)})\b")

#: With only two operands, the first of these is a source too.
BINARY = {
    "and",
    "orr",
    "eor",
    "bic",
    "orn",
    "add",
    "sub",
    "rsb",
    "adc",
    "sbc",
    "lsl",
    "lsr",
    "asr",
    "ror",
    "mul",
    "mla",
    "mls",
    "addw",
    "subw",
}
UNARY = {
    "mov",
    "movw",
    "mvn",
    "uxtb",
    "uxth",
    "sxtb",
    "sxth",
    "rev",
    "rev16",
    "revsh",
    "rbit",
    "clz",
    "ubfx",
    "sbfx",
}
COMPARISONS = {"cmp", "cmn", "tst", "teq"}
COMMUTATIVE = {"and", "orr", "eor", "add"}
LOADS, STORES = {"ldr", "ldrb", "ldrh", "ldrsb", "ldrsh"}, {"str", "strb", "strh"}
BLOCK_LOADS, BLOCK_STORES = {"ldrd", "ldm", "ldmdb", "pop"}, {"strd", "stm", "stmdb", "push"}
_BRANCH = re.compile(
    r"b(l|x|lx|eq|ne|hs|cs|lo|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?|cbn?z|tb[bh]|svc|udf|bkpt"
)


def registers_in(text: str) -> list[int]:
    return [NAMES.index(name) for name in REGISTER.findall(text)]


@dataclass(frozen=True)
class Instruction:
    #: As it reads outside an IT block.
    mnemonic: str
    operands: str

    @cached_property
    def name(self) -> str:
        """Without its width, and without the s of setting the flags."""
        name = self.mnemonic.partition(".")[0]
        return name[:-1] if name[-1] == "s" and name[:-1] in BINARY | UNARY else name

    @cached_property
    def parts(self) -> list[str]:
        return self.operands.split(", ")

    @cached_property
    def named(self) -> list[int]:
        return registers_in(self.operands) + [SP] * (self.name in ("push", "pop"))

    @property
    def computes(self) -> bool:
        return self.name in BINARY or self.name in UNARY

    @property
    def accesses_memory(self) -> bool:
        return any(self.name in kind for kind in (LOADS, STORES, BLOCK_LOADS, BLOCK_STORES))

    @cached_property
    def transferred(self) -> list[int]:
        """The registers that it loads or stores."""
        if "{" in self.operands:
            return registers_in(self.operands.partition("{")[2])
        return registers_in(self.operands.partition("[")[0]) if self.accesses_memory else []

    @cached_property
    def address_registers(self) -> list[int]:
        """The base first."""
        if "{" in self.operands:
            return registers_in(self.operands.partition("{")[0]) or [SP]
        return registers_in(self.operands.partition("[")[2])

    @property
    def writes_back(self) -> bool:
        return "!" in self.operands or "], " in self.operands or self.name in ("push", "pop")

    @cached_property
    def results(self) -> list[int]:
        """The registers that it is sure to fill."""
        if self.name in LOADS or self.name in BLOCK_LOADS:
            return self.transferred
        return self.named[:1] if self.computes else []

    @cached_property
    def reads(self) -> set[int]:
        if self.name in LOADS or self.name in BLOCK_LOADS:
            return set(self.address_registers)
        is_in_place = self.name in BINARY and len(self.parts) == 2
        return set(self.named[1:] if self.computes and not is_in_place else self.named)

    @cached_property
    def changes(self) -> set[int]:
        if self.accesses_memory:
            return {*self.results, *self.address_registers[: self.writes_back]}
        return set(self.results if self.computes or self.name in COMPARISONS else self.named)

    @property
    def sets_flags(self) -> bool:
        return self.name in COMPARISONS or self.mnemonic.partition(".")[0] == f"{self.name}s"

    @property
    def is_plain(self) -> bool:
        """It reads no flags, and all that it does is known here."""
        is_known = self.computes or self.accesses_memory or self.name in COMPARISONS
        return is_known and not (
            self.jumps or self.name in ("adc", "sbc") or "rrx" in self.operands
        )

    @cached_property
    def jumps(self) -> bool:
        return PC in self.results or bool(_BRANCH.fullmatch(self.name))

    @property
    def returns(self) -> bool:
        return (self.name, self.operands) == ("bx", "lr") or (
            PC in self.transferred and self.address_registers == [SP]
        )

    def with_result(self, register: int) -> str:
        """Its operands, if it were to fill that register."""
        sources = self.parts if self.name in BINARY and len(self.parts) == 2 else self.parts[1:]
        return ", ".join([NAMES[register], *sources])
