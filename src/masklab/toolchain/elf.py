"""What the benches need of an ELF: its memory, symbols, markers and source lines."""

import bisect
import posixpath
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from masklab import _native
from masklab.chip import CHIP
from masklab.errors import InputError, nearest
from masklab.toolchain.names import as_in_source, linked_name

MAX_ELF_BYTES, MAX_SEGMENTS = 64 << 20, 64
# A section's flags, and the type of one that has no bytes in the file.
_WRITE, _ALLOC, _EXECINSTR, _NOBITS = 1, 2, 4, 8


class SourceLine(NamedTuple):
    file: str
    line: int


class _LineSpan(NamedTuple):
    """The addresses of one source line, as the line table has them."""

    start: int
    end: int
    file: int
    line: int
    #: Its sequence starts at address 0, where a linker leaves the code that it has dropped.
    from_zero: bool


class Segment(NamedTuple):
    #: Where it is used, and where it is flashed to.
    address: int
    stored_at: int
    #: What the file holds of it.
    offset: int
    stored_bytes: int
    size: int
    is_writable: bool
    is_code: bool


class Section(NamedTuple):
    """One that takes up memory on the chip."""

    name: str
    address: int
    size: int
    #: The file holds its bytes; otherwise they are zeros.
    is_stored: bool
    is_writable: bool
    is_code: bool


class Symbol(NamedTuple):
    #: As in the source.
    name: str
    #: Without the Thumb bit.
    address: int
    size: int
    is_function: bool
    is_code: bool


class Elf:
    def __init__(self, content: bytes, name: str = "The firmware") -> None:
        self.content, self.name = content, name
        try:
            segments, symbols, self._sections = _native.read_elf(content)
        except ValueError as error:
            raise self.refusal(f"is {error}") from None
        self.segments = list(map(Segment._make, segments[: MAX_SEGMENTS + 1]))
        # Globals come last, and so win over statics of the same name.
        self.all_symbols = [Symbol(as_in_source(row[0]), *row[1:]) for row in symbols]
        self._by_name = {
            row[0]: symbol for row, symbol in zip(symbols, self.all_symbols, strict=True)
        }
        if len(segments) > MAX_SEGMENTS:
            raise self.refusal(f"has over {MAX_SEGMENTS} segments")
        if any(each.offset + each.stored_bytes > len(content) for each in self.segments):
            raise self.refusal("is cut short")
        if any(
            each.address + max(each.size, each.stored_bytes) > CHIP.system for each in self.segments
        ):
            raise self.refusal("reaches beyond the addresses that memory can have")

    def refusal(self, cause: str) -> InputError:
        return InputError(
            f"{self.name} {cause}. Give the .elf that the linker wrote for a Cortex-M, or name "
            "its sources instead."
        )

    def data(self, segment: Segment) -> bytes:
        return self.content[
            segment.offset : segment.offset + min(segment.stored_bytes, segment.size)
        ]

    @cached_property
    def flash(self) -> bytes:
        image = bytearray()
        for segment in self.segments:
            start = segment.stored_at - CHIP.flash.base
            if segment.stored_bytes and 0 <= start < CHIP.flash.size:
                if start + segment.stored_bytes > CHIP.flash.size:
                    raise self.refusal("overfills the 1 MiB of flash")
                data = self.data(segment)
                image += b"\xff" * (start - len(image))
                image[start : start + len(data)] = data
        return bytes(image)

    def code_at(self, address: int, size: int) -> bytes:
        for segment in self.segments:
            if 0 <= (within := address - segment.address) < segment.stored_bytes:
                return self.content[segment.offset + within :][:size]
        return b""

    @cached_property
    def symbols(self) -> dict[str, int]:
        return {name: symbol.address for name, symbol in self._by_name.items()}

    def symbol(self, name: str, is_code: bool = False) -> Symbol:
        found = self._by_name.get(name) or self._by_name.get(linked_name(name, self._by_name) or "")
        if found and found.is_code == is_code:
            return found
        names = [other.name for other in self.all_symbols if other.is_code == is_code]
        hint = nearest(name, names[-5000:]) if names else "Link it without stripping."
        raise InputError(
            f"{self.name} has no {'function' if is_code else 'variable'} '{name}'. {hint} "
            "A linker may drop what nothing uses."
        )

    @cached_property
    def memory_sections(self) -> list[Section]:
        """Finer than segments, in which a linker may put code and data together."""
        table, entry_bytes, count = struct.unpack_from("<I10xHH", self.content, 32)
        names = {place: name for name, place in self._sections.items()}
        sections = []
        for index in range(count if table else 0):
            at = table + index * entry_bytes
            kind, flags, address, offset, size = struct.unpack_from("<4x5I", self.content, at)
            if flags & _ALLOC and size:
                traits = kind != _NOBITS, bool(flags & _WRITE), bool(flags & _EXECINSTR)
                sections.append(Section(names.get((offset, size), ""), address, size, *traits))
        return sections

    def section_size(self, name: str) -> int:
        return self._sections.get(name, (0, 0))[1]

    def section(self, name: str) -> bytes:
        offset, size = self._sections.get(name, (0, 0))
        return self.content[offset : offset + size]

    @cached_property
    def markers(self) -> dict[int, str]:
        """The label of each region marker, by the address of its store to the trigger's port."""
        data, at, labels = self.section(".regions"), 0, {}
        while (end := data.find(b"\0", at + 4)) >= 0:
            labels[struct.unpack_from("<I", data, at)[0]] = data[at + 4 : end].decode("latin-1")
            at = end + 1
        return labels

    @cached_property
    def _code_symbols(self) -> list[Symbol]:
        """Sorted by address. Where several symbols share one, a function comes last."""
        code = (symbol for symbol in self.all_symbols if symbol.is_code)
        return sorted(code, key=lambda symbol: (symbol.address, symbol.is_function))

    @cached_property
    def _lines(self) -> tuple[list[str], list[_LineSpan]]:
        names = (".debug_line", ".debug_line_str", ".debug_str")
        files, rows = _native.read_lines(*map(self.section, names))
        spans = map(_LineSpan._make, rows)
        starts_at_zero = self._code_symbols[:1] and self._code_symbols[0].address == 0
        return files, sorted(span for span in spans if starts_at_zero or not span.from_zero)

    def source_line(self, address: int) -> SourceLine | None:
        files, spans = self._lines
        index = bisect.bisect_right(spans, address, key=lambda span: span.start) - 1
        if index < 0 or address >= spans[index].end:
            return None
        return SourceLine(posixpath.normpath(files[spans[index].file]), spans[index].line)

    def line_spans(self) -> Iterator[tuple[SourceLine, range]]:
        files, spans = self._lines
        names = list(map(posixpath.normpath, files))
        return (
            (SourceLine(names[s.file], s.line), range(s.start, s.end))
            for s in spans
            if s.start < s.end
        )

    def function_spans(self, name: str) -> list[range]:
        """Of each function of that name, and of the compiler's clones such as `name.part.0`."""
        spans, symbols = [], self._code_symbols
        for symbol in symbols:
            if name in (symbol.name, symbol.name.partition(".")[0]):
                later = (s.address for s in symbols if s.address > symbol.address)
                end = (
                    symbol.address + symbol.size
                    if symbol.size
                    else next(later, symbol.address + CHIP.flash.size)
                )
                spans.append(range(symbol.address, end))
        return spans

    def symbol_and_offset(self, address: int) -> str | None:
        index = bisect.bisect_right(self._code_symbols, address, key=lambda each: each.address)
        if not index or not self.code_at(address, 1):
            return None
        symbol = self._code_symbols[index - 1]
        return f"{symbol.name}+{address - symbol.address:#x}"

    def describe(self, address: int) -> str:
        line = self.source_line(address)
        place = f"{line.file}:{line.line}" if line else self.symbol_and_offset(address)
        return f"{address:#010x}" + (f" ({place})" if place else "")
