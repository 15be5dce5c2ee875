"""An ELF that a user has linked, and its flash as Intel HEX."""

import re
from pathlib import Path

from masklab.chip import CHIP
from masklab.errors import InputError, size_text
from masklab.files import read_failure
from masklab.toolchain.elf import MAX_ELF_BYTES, Elf

_DATA, _END, _UPPER_ADDRESS = 0, 1, 4


def read(path: Path) -> Elf:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give its path from the target file's folder.")
    if path.stat().st_size > MAX_ELF_BYTES:
        raise InputError(f"{path} is over {size_text(MAX_ELF_BYTES)}. Link it with -g1.")
    try:
        return Elf(path.read_bytes(), path.name)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {read_failure(error)}") from None


def compiler(elf: Elf) -> str:
    names = re.findall(rb"[ -~]{4,200}", elf.section(".comment")[:1000])
    return b"; ".join(dict.fromkeys(names)).decode() or "unknown"


def intel_hex(flash: bytes) -> bytes:
    def record(kind: int, address: int = 0, data: bytes = b"") -> str:
        body = bytes([len(data), *address.to_bytes(2), kind, *data])
        return f":{body.hex().upper()}{-sum(body) % 256:02X}\n"

    records = []
    for start in range(0, len(flash), 16):
        upper, lower = divmod(CHIP.flash.base + start, 1 << 16)
        if lower == 0:
            records.append(record(_UPPER_ADDRESS, data=upper.to_bytes(2)))
        records.append(record(_DATA, lower, flash[start : start + 16]))
    return "".join([*records, record(_END)]).encode()
