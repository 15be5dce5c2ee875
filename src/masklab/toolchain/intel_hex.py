"""Intel HEX, in which boards are flashed and stock images are passed around."""

import io
import struct
from pathlib import Path

from intelhex import IntelHex, IntelHexError

from masklab.chip import CHIP
from masklab.errors import InputError, size_text

#: All of flash takes 2.8 MiB in the usual records of 16 bytes.
MAX_HEX_BYTES = 8 << 20
_FILE_HEADER, _SEGMENT_HEADER = struct.Struct("<16s2H5I6H"), struct.Struct("<8I")
_EXECUTABLE, _ARM, _LOADED, _READ_AND_RUN = 2, 40, 1, 5
_REMEDY = "Give the .hex that the build wrote, or its ELF as elf."


def of_flash(flash: bytes) -> bytes:
    image, text = IntelHex(), io.StringIO()
    image.puts(CHIP.flash.base, flash)
    image.write_hex_file(text)
    return text.getvalue().encode()


def _flash_in(path: Path) -> bytes:
    if path.stat().st_size > MAX_HEX_BYTES:
        raise InputError(f"{path} is over {size_text(MAX_HEX_BYTES)}. {_REMEDY}")
    try:
        records = path.read_text(encoding="utf-8-sig").split()
        image = IntelHex(io.StringIO("\n".join(records)))
    except (IntelHexError, ValueError) as error:
        cause = "it is not text" if isinstance(error, UnicodeError) else error
        raise InputError(f"{path} is not Intel HEX: {cause}. {_REMEDY}") from None
    if not any(record.upper() == ":00000001FF" for record in records):
        raise InputError(f"{path} is cut short: it has no record for its end. {_REMEDY}")
    base, size = CHIP.flash
    if image.minaddr() != base or image.maxaddr() >= base + size:
        spans = ", ".join(f"{start:#010x}" for start, _ in image.segments()[:4]) or "no address"
        raise InputError(
            f"{path} has data at {spans}, but an image starts at {base:#010x} and stays in flash. "
            "Build it for an STM32F4 or STM32F3."
        )
    return bytes(image.tobinarray())


def as_elf(path: Path) -> bytes:
    """With one segment and no symbols, so that all that takes an ELF takes this too."""
    flash, base = _flash_in(path), CHIP.flash.base
    identity = b"\x7fELF\1\1\1"  # 32 bits, little-endian, version 1
    places = base, _FILE_HEADER.size, 0, 0  # the entry, the tables of segments and sections, flags
    sizes = _FILE_HEADER.size, _SEGMENT_HEADER.size, 1, 0, 0, 0
    header = _FILE_HEADER.pack(identity, _EXECUTABLE, _ARM, 1, *places, *sizes)
    offset, size = len(header) + _SEGMENT_HEADER.size, len(flash)
    return (
        header
        + _SEGMENT_HEADER.pack(_LOADED, offset, base, base, size, size, _READ_AND_RUN, 4)
        + flash
    )
