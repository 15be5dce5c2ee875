"""Where the emulator gives a user's ELF code and RAM, wherever that was linked to lie."""

from collections.abc import Iterable

from masklab.chip import CHIP
from masklab.errors import InputError
from masklab.targets.own.argument import Argument
from masklab.toolchain.elf import Elf

Extent = tuple[int, int]
#: Behind data that lies elsewhere, for malloc.
HEAP_BYTES = 32 << 10
#: Segments this close are taken as one stretch.
LARGEST_GAP = 256 << 10


def _merged(extents: Iterable[Extent], gap: int) -> list[Extent]:
    spans: list[range] = []
    for start, size in sorted(extents):
        start, end = start & ~3, start + size + 3 & ~3
        if spans and start <= spans[-1].stop + gap:
            earlier = spans.pop()
            start, end = earlier.start, max(earlier.stop, end)
        spans.append(range(start, end))
    return [(span.start, span.stop - span.start) for span in spans]


def overlaps(elf: Elf, extent: Extent) -> Iterable[tuple[int, bytes]]:
    """What the file holds within the extent, by address."""
    for segment in elf.segments:
        first = max(extent[0], segment.address)
        end = min(sum(extent), segment.address + min(segment.stored_bytes, segment.size))
        if first < end:
            at = segment.offset - segment.address
            yield first, elf.content[at + first : at + end]


def code(elf: Elf) -> list[tuple[int, bytes]]:
    kept = [each for each in elf.segments if each.is_code or not each.is_writable]
    extents = _merged(((s.address, s.stored_bytes) for s in kept if s.stored_bytes), LARGEST_GAP)
    if sum(size for _, size in extents) > CHIP.flash.size:
        raise elf.refusal("has over 1 MiB of code")
    stretches = []
    for start, size in extents:
        image = bytearray(size)
        for address, data in overlaps(elf, (start, size)):
            image[address - start : address - start + len(data)] = data
        stretches.append((start, bytes(image)))
    return stretches


def _is_on_chip(start: int, size: int) -> bool:
    return any(base <= start and start + size <= base + room for base, room in CHIP.ram)


def footprint(elf: Elf) -> tuple[int, int]:
    """The bytes of data, and those of code and constants. Code that runs from RAM is both."""
    data_bytes = code_bytes = 0
    for segment in elf.segments:
        if not segment.is_writable:
            code_bytes += segment.size
        elif not segment.is_code:
            data_bytes += segment.size
        else:
            span = range(segment.address, segment.address + segment.size)
            sections = [each for each in elf.memory_sections if each.address in span]
            fixed = [each.size for each in sections if each.is_code or not each.is_writable]
            # Where the sections were stripped, all that the file holds may be code.
            code = sum(fixed) if sections else segment.stored_bytes
            is_in_ram = segment.address != segment.stored_at or _is_on_chip(span.start, len(span))
            whole = sum(each.size for each in sections) or segment.size
            code_bytes += code
            data_bytes += segment.size if is_in_ram else whole - code
    return data_bytes, code_bytes


def ram(elf: Elf) -> list[Extent]:
    data = [(each.address, each.size) for each in elf.segments if each.is_writable]
    elsewhere = [(start, size + HEAP_BYTES) for start, size in data if not _is_on_chip(start, size)]
    return _merged([*CHIP.ram, *elsewhere], 0)[::-1]


def variable(elf: Elf, argument: Argument, size: int) -> int:
    """The address of the global variable that holds an argument."""
    symbol = elf.symbol(argument.symbol or "")
    if not any(base <= symbol.address <= base + room - size for base, room in ram(elf)):
        raise InputError(f"'{symbol.name}' is not in RAM. Name a variable that is not const.")
    if 0 < symbol.size < size:
        raise InputError(f"'{symbol.name}' has {symbol.size} bytes, not {size}. Mend its argument.")
    return symbol.address
