"""Firmware that a user has linked."""

import re
from pathlib import Path

from masklab.errors import InputError, size_text
from masklab.files import read_failure
from masklab.toolchain import intel_hex
from masklab.toolchain.elf import MAX_ELF_BYTES, Elf


def read(path: Path, is_hex: bool) -> Elf:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give its path from the target file's folder.")
    if path.stat().st_size > MAX_ELF_BYTES:
        raise InputError(f"{path} is over {size_text(MAX_ELF_BYTES)}. Link it with -g1.")
    try:
        return Elf(intel_hex.as_elf(path) if is_hex else path.read_bytes(), path.name)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {read_failure(error)}") from None


def compiler(elf: Elf) -> str:
    names = re.findall(rb"[ -~]{4,200}", elf.section(".comment")[:1000])
    return b"; ".join(dict.fromkeys(names)).decode() or "unknown"
