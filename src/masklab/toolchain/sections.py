"""Gives each section of a user's code a place that our linker script and start-up code know.

A linker puts an unknown section wherever it fits. Nothing would then copy its first values to RAM
or zero it, and the code would run on and give wrong results.
"""

import re

from masklab.errors import InputError
from masklab.toolchain.elf import Elf

_CONSTRUCTORS = (".preinit_array", ".init_array", ".ctors")
#: The harness never exits, so these would never run on any start-up code.
_DESTRUCTORS = (".fini_array", ".dtors")
#: The linker script discards these by name.
_UNWINDING = (".ARM.exidx", ".ARM.extab", ".eh_frame")
#: The linker script's sections in RAM.
_SET_UP = (".stack", ".data", ".harness_data", ".cipher_data")

# Lines of objdump's listing.
_HEADER = re.compile(r"^ *\d+ (\S+) +([0-9a-f]{8}) .* 2\*\*\d+ +(.*)$", re.MULTILINE)
_SYMBOL = re.compile(r"^[0-9a-f]{8} .{7} (\S+)\t[0-9a-f]{8} (?:\.\w+ )?(\S+)$", re.MULTILINE)
_RELOCATIONS = re.compile(r"^RELOCATION RECORDS FOR \[(\S+)\]:\n((?:.+\n)*)", re.MULTILINE)


def placements(listing: str) -> list[str]:
    """The options by which objcopy files an object's sections under .text, .data and so on.

    `listing` is what `objdump -h -t -r -w` prints of the object.
    """
    flags = {
        name: set(words.strip().split(", "))
        for name, size, words in _HEADER.findall(listing)
        if int(size, 16)
    }
    homes = {symbol: section for section, symbol in _SYMBOL.findall(listing)}
    _require_loaded(listing, flags, homes)
    options = []
    for name, traits in flags.items():
        if "ALLOC" not in traits or name.startswith(_UNWINDING):
            continue
        _require_supported(name, traits)
        # The linker defines these two only for a section that keeps its name. If that one is
        # writable, `require_set_up` refuses it.
        is_walked = f"__start_{name}" in homes or f"__stop_{name}" in homes
        if name.startswith(_DESTRUCTORS):
            options.append(f"--remove-section={name}")
        elif not name.startswith(prefixes := _prefixes(traits)) and not is_walked:
            options.append(f"--rename-section={name}={prefixes[0]}.{name.lstrip('.')}")
    return options


def _prefixes(traits: set[str]) -> tuple[str, ...]:
    """How the name of such a section may start for the linker script to place it right."""
    if "READONLY" in traits:
        return (".text", ".rodata") if "CODE" in traits else (".rodata", ".text")
    if "CONTENTS" not in traits:
        return (".bss", ".data")
    return (".data", ".text") if "CODE" in traits else (".data",)


def _require_supported(name: str, traits: set[str]) -> None:
    if name.startswith(_CONSTRUCTORS):
        raise InputError(
            f"Your code has constructors, in the section {name}, and masklab's harness runs none. "
            "Make them plain functions, and call them from your code or as the target file's setup."
        )
    if "THREAD_LOCAL" in traits:
        raise InputError(
            f"Your code has thread-local data, in the section {name}, and masklab's harness has "
            "no threads. Make it a plain variable."
        )


def _require_loaded(listing: str, flags: dict[str, set[str]], homes: dict[str, str]) -> None:
    """An assembler gives a section of an unknown name no memory unless it is asked to."""
    for user, records in _RELOCATIONS.findall(listing):
        if "ALLOC" not in flags.get(user, ()):
            continue
        for record in records.splitlines()[1:]:
            name = homes.get(record.split()[-1], "")
            if name in flags and "ALLOC" not in flags[name]:
                raise InputError(
                    f"Your code uses the section {name}, which is not marked to be loaded. Write "
                    f'.section {name}, "aw" for variables, "a" for constants, or "ax" for code.'
                )


def require_set_up(elf: Elf) -> None:
    """For what only the linker adds, such as the table of position-independent code."""
    for section in elf.memory_sections:
        if section.is_writable and section.name not in (*_SET_UP, ".cipher_code"):
            raise InputError(
                f"Your code needs the section {section.name} in RAM, which masklab's start-up "
                "code does not fill. Drop the flag or attribute that makes it, such as -fPIC."
            )
