"""Which line of an assembler macro each instruction came from. DWARF has only the macro's call.

GCC runs this file as a wrapper around the assembler. It puts a note before and behind each
statement in a macro's body, in a section that is never loaded, so the machine code stays the same.
As a wrapper it starts for every file, and so imports nothing of masklab.
"""

import re
import struct
import subprocess
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

SECTION = ".debug_masklab_macros"
#: A line may hold a few instructions. Those of a longer one have notes of their own.
MOST_STATEMENT_BYTES = 32
#: A note is an address and a text: "file:line" before a statement, and nothing behind it.
_NOTE = '90210: .pushsection {section}, "", %progbits; .4byte 90210b; .asciz "{text}"; .popsection'
_LINE_MARKER = re.compile(r'# (\d+) "(.*)"')
_LABELS = re.compile(r"\s*(?:[^\s:@]+(?:\\@)?[^\s:@]*:\s*)*")


def wrapper() -> str:
    """The value of GCC's option -wrapper; empty where a comma in a path rules that out."""
    words = ["sh", str(Path(__file__).with_name("assembler_wrapper.sh")), sys.executable, __file__]
    return "" if any("," in word for word in words) else ",".join(words)


def annotated(source: str, name: str, prefixes: dict[str, str]) -> Iterator[str]:
    """The lines of preprocessed assembly, with notes. `prefixes` are replaced in files' names."""
    number, depth = 0, 0
    yield f'# 1 "{name}"'
    for line in source.split("\n"):
        number += 1
        if marker := _LINE_MARKER.match(line):
            number, name = int(marker[1]) - 1, marker[2]
        labels = _LABELS.match(line)
        statement = line[labels.end() :] if labels else line
        word = "".join(statement.lower().split()[:1])
        if depth and re.match(r"[a-z_\\]", word):
            old = next((old for old in prefixes if name.startswith(old)), "")
            place = f"{prefixes.get(old, '')}{name.removeprefix(old)}:{number}"
            yield line.removesuffix(statement) + _NOTE.format(section=SECTION, text=place)
            yield statement
            yield _NOTE.format(section=SECTION, text="")
            continue
        yield line
        depth += {".macro": 1, ".endm": -1}.get(word, 0)
        if word == ".endm" and not depth:  # the notes have moved the lines that follow
            yield f'# {number + 1} "{name}"'


def places(section: bytes) -> dict[int, str]:
    """The innermost "file:line" of each instruction from a macro, by its address."""
    found, opened, at = dict[int, str](), list[tuple[int, str]](), 0
    while (end := section.find(b"\0", at + 4)) >= 0:
        (address,), text = struct.unpack_from("<I", section, at), section[at + 4 : end]
        if text:
            opened.append((address, text.decode(errors="replace")))
        elif opened:
            # An inner statement ends first, and so keeps its place against those around it.
            start, place = opened.pop()
            for instruction in range(start, min(address, start + MOST_STATEMENT_BYTES), 2):
                found.setdefault(instruction, place)
        at = end + 1
    return found


def _run(tool: str, *arguments: str) -> int:
    # Under implicit-it a label ends an IT block, which would change the code.
    takes_labels = "implicit-it" not in " ".join(arguments)
    if takes_labels and ".macro" in (source := Path(arguments[-1]).read_text("latin-1")).lower():
        pairs = pairwise(arguments)
        maps = (value.split("=", 1) for option, value in pairs if option == "--debug-prefix-map")
        text = "\n".join(annotated(source, arguments[-1], dict(maps))) + "\n"
        noted = subprocess.run(
            [tool, *arguments[:-1]], input=text.encode("latin-1"), capture_output=True
        )
        if not noted.returncode:
            return 0
    # If it does not assemble, the errors are to name the lines as they were written.
    return subprocess.run([tool, *arguments]).returncode


if __name__ == "__main__":
    sys.exit(_run(*sys.argv[1:]))
