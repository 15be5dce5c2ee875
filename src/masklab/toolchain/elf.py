"""What the benches need of an ELF: the flash image, symbols, markers and source lines."""

import bisect
import io
import itertools
import posixpath
import struct
from functools import cached_property
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile

FLASH_BASE = 0x08000000


class SourceLine(NamedTuple):
    file: str
    line: int


class Elf:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self._file: Any = ELFFile(io.BytesIO(content))

    @cached_property
    def flash(self) -> bytes:
        image = bytearray()
        for segment in self._file.iter_segments("PT_LOAD"):
            start, data = segment["p_paddr"] - FLASH_BASE, segment.data()
            if data and start >= 0:
                image += b"\xff" * (start - len(image))
                image[start : start + len(data)] = data
        return bytes(image)

    @cached_property
    def symbols(self) -> dict[str, int]:
        """Functions are given without their Thumb bit."""
        table = self._file.get_section_by_name(".symtab")
        return {
            symbol.name: symbol["st_value"] & ~int(symbol["st_info"]["type"] == "STT_FUNC")
            for symbol in (table.iter_symbols() if table else ())
        }

    def symbol_size(self, name: str) -> int:
        (symbol,) = self._file.get_section_by_name(".symtab").get_symbol_by_name(name)
        return int(symbol["st_size"])

    def section_size(self, name: str) -> int:
        section = self._file.get_section_by_name(name)
        return int(section["sh_size"]) if section else 0

    @cached_property
    def markers(self) -> dict[int, str]:
        """The label of each region marker, by the address of its store to the trigger's port."""
        section = self._file.get_section_by_name(".regions")
        data, labels = section.data() if section else b"", {}
        while data:
            (address,) = struct.unpack_from("<I", data)
            label, _, data = data[4:].partition(b"\0")
            labels[address] = label.decode()
        return labels

    @cached_property
    def _lines(self) -> list[tuple[int, int, SourceLine]]:
        spans = []
        dwarf = self._file.get_dwarf_info()
        for unit in dwarf.iter_CUs():
            program = dwarf.line_program_for_CU(unit)
            states = [entry.state for entry in program.get_entries() if entry.state]
            for state, following in itertools.pairwise(states):
                if not state.end_sequence and FLASH_BASE <= state.address < following.address:
                    place = SourceLine(_file_name(program, state.file), state.line)
                    spans.append((state.address, following.address, place))
        return sorted(spans)

    def source_line(self, address: int) -> SourceLine | None:
        index = bisect.bisect_right(self._lines, address, key=lambda span: span[0]) - 1
        return self._lines[index][2] if index >= 0 and address < self._lines[index][1] else None

    def describe(self, address: int) -> str:
        place = self.source_line(address)
        return f"{address:#010x}" + (f" ({place.file}:{place.line})" if place else "")


def _file_name(program: Any, index: int) -> str:
    first = 0 if program["version"] >= 5 else 1  # DWARF 5 counts files and folders from 0
    entry = program["file_entry"][index - first]
    folder = program["include_directory"][entry.dir_index - first] if entry.dir_index else b""
    return posixpath.normpath(posixpath.join(folder, entry.name).decode(errors="replace"))
