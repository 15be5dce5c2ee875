"""An instruction as people read it: its text, its source line, and that line's text."""

import posixpath
from dataclasses import dataclass, replace
from functools import cached_property

import capstone

from masklab.toolchain import macro_lines
from masklab.toolchain.builder import sources_of
from masklab.toolchain.elf import Elf


@dataclass(frozen=True)
class Place:
    address: int
    instruction: str | None
    file: str | None
    line: int | None
    #: As in "encrypt+0x1a".
    symbol: str | None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.file else self.symbol or f"{self.address:#010x}"


class Listing:
    def __init__(self, elf: Elf) -> None:
        self._elf = elf
        self._decoder = capstone.Cs(
            capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS
        )
        self._decoder.syntax = capstone.CS_OPT_SYNTAX_NOREGNAME

    def place(self, address: int) -> Place:
        code = self._elf.code_at(address, 4)
        decoded = next(self._decoder.disasm_lite(code, address, 1), None)
        text = decoded and f"{decoded[2]} {decoded[3]}".strip()
        file, line = self._elf.source_line(address) or (None, None)
        return Place(address, text, file, line, self._elf.symbol_and_offset(address))

    @cached_property
    def _macro_lines(self) -> dict[int, str]:
        return macro_lines.places(self._elf.section(macro_lines.SECTION))

    def macro(self, place: Place) -> Place | None:
        """The line within the assembler macro that it came from, if masklab built the code."""
        file, _, line = self._macro_lines.get(place.address, "").rpartition(":")
        if not line.isdecimal():
            return None
        return replace(place, file=posixpath.normpath(file), line=int(line))

    @cached_property
    def _sources(self) -> dict[str, bytes]:
        return sources_of(self._elf.content)

    def source_text(self, place: Place) -> str:
        """Empty unless the sources at hand are those that the ELF was built from."""
        lines = self._sources.get(place.file or "", b"").decode(errors="replace").splitlines()
        return (
            " ".join(lines[place.line - 1].split())
            if place.line and place.line <= len(lines)
            else ""
        )
