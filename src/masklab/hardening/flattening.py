"""Turns a source into plain assembly, with one statement a line and no macros.

The assembler itself expands the macros, in its listing. What comes of that must assemble to the
very bytes that the source does.
"""

import posixpath
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from masklab.errors import InputError
from masklab.hardening.statements import Source, Statement
from masklab.toolchain.own_code import CPP_SUFFIXES, CPU, WITHOUT_CPP_RUNTIME, run_on_own_code
from masklab.toolchain.tools import COMPILER, CROSS

Origin = tuple[str, int]
_STRING = r'"(?:\\.|[^"\\])*"'
_COMMENT = re.compile(rf"({_STRING}|'\\?.'|\\@)|/\*.*?\*/|(?:@|//)[^\n]*", re.DOTALL)
_STATEMENT = re.compile(rf"(?:{_STRING}|'\\?.'|[^;])+")
_LABEL = re.compile(r"\s*([\w.$]+):")
_MARKER = re.compile(r'# (\d+) "(.*)"')
_LISTED = re.compile(r" *(\d+) [^\t]*\t(>*)(.*)")
#: What only a debugger or an unwinder reads. The result gets line numbers of its own.
_NOT_CODE = re.compile(
    r"\.(loc|file|ident|cfi_\w+|addrsig\w*|fnstart|fnend|cantunwind|v?save|pad|setfp)"
)
_EXPANDED = re.compile(
    r"\.(if\w*|else\w*|endif|exitm|purgem|include|(no)?altmacro|(no)?list|print|warning)"
)
_OPENS, _CLOSES = (".macro", ".rept", ".irp", ".irpc"), (".endm", ".endr")


def _word(text: str) -> str:
    return "".join(text.lower().replace(",", " ").split()[:1])


def _split(line: str) -> Iterator[str]:
    for text in _STATEMENT.findall(line):
        while label := _LABEL.match(text):
            yield f"{label[1]}:"
            text = text[label.end() :]
        if text.strip():
            yield text.strip()


def _compiler(name: str) -> list[str]:
    if name == "gcc":  # a caller must not count on registers that its callee happens to keep
        return [COMPILER, "-fno-ipa-ra"]
    if not shutil.which("clang"):
        raise InputError("There is no clang here. Install it, or drop --compiler.")
    library = run_on_own_code(Path(), COMPILER, "-print-file-name=libc.a").strip()
    headers = Path(library).parent.parent / "include"
    return [
        "clang",
        "--target=arm-none-eabi",
        "-mfloat-abi=soft",
        "-fshort-enums",
        f"-isystem{headers}",
    ]


def _with_origins(text: str, name: str, is_compiled: bool) -> Iterator[tuple[str, Origin]]:
    """Its statements, but for comments and debug data."""
    text = _COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
    files, origin, is_debug_data = dict[str, str](), (name, 0), False
    for line in text.split("\n"):
        origin = origin if is_compiled else (origin[0], origin[1] + 1)
        if marker := _MARKER.match(line):
            origin = origin if is_compiled else (posixpath.normpath(marker[2]), int(marker[1]) - 1)
        for statement in () if line.lstrip().startswith("#") else _split(line):
            word, *operands = statement.split()
            if word == ".file" and operands[0].isdecimal():
                files[operands[0]] = posixpath.normpath(re.findall(_STRING, statement)[-1][1:-1])
            elif word == ".loc" and int(operands[1]):
                origin = files.get(operands[0], name), int(operands[1])
            elif word in (".section", ".text", ".data", ".bss"):
                is_debug_data = word == ".section" and operands[0].startswith(".debug")
            if not (is_debug_data or _NOT_CODE.fullmatch(word)):
                yield statement, origin


def _expanded(listing: str, origins: Sequence[Origin]) -> Iterator[Statement]:
    macros, open_bodies = set[str](), 0
    for found in filter(None, map(_LISTED.fullmatch, listing.split("\n"))):
        origin, is_expansion = origins[min(int(found[1]), len(origins)) - 1], bool(found[2])
        for text in _split(_COMMENT.sub(lambda found: found[1] or "", found[3])):
            word = _word(text)
            if word == ".macro":
                macros.add(_word(text[len(word) :]))
            if word in _OPENS + _CLOSES:  # only the source's own bodies are listed
                open_bodies += 0 if is_expansion else 1 if word in _OPENS else -1
            elif not (open_bodies or word in macros or _EXPANDED.fullmatch(word)):
                name, *operands = text.split(None, 1)
                yield Statement(" ".join([name.ljust(7), *operands]).strip(), origin)


def _used(statements: Iterable[Statement]) -> list[Statement]:
    """Without the local labels that nothing refers to, which would only part the code."""
    statements = list(statements)
    names = {
        name for s in statements if not s.is_label for name in re.findall(r"\.L[\w.$]*", s.text)
    }
    return [
        s
        for s in statements
        if not (s.is_label and s.text[:2] == ".L" and s.text[:-1] not in names)
    ]


def assembler_flags(cflags: Sequence[str]) -> list[str]:
    return [flag for flag in cflags if flag.startswith(("-Wa,", "-mfpu=", "-mfloat-abi="))]


def flattened(
    path: Path, folder: Path, flags: Sequence[str], compiler: str, scratch: Path
) -> Source:
    """`flags` are those of an ordinary build, and `folder` is the target file's."""
    is_compiled = path.suffix.lower() != ".s"
    shown = path.relative_to(folder) if path.is_relative_to(folder) else path
    if is_compiled:
        language = WITHOUT_CPP_RUNTIME if path.suffix in CPP_SUFFIXES else ()
        command = [*_compiler(compiler), *language, *flags, "-g1", "-fno-lto", "-S"]
    else:
        command = [COMPILER, *flags, "-E", "-xassembler-with-cpp"]
    if path.suffix == ".s":
        text = path.read_text("latin-1")
    else:
        run_on_own_code(
            folder,
            *command,
            "-o",
            scratch / "whole.s",
            shown if shown.is_absolute() else f"./{shown}",
        )
        text = (scratch / "whole.s").read_text("latin-1")
    lines = list(_with_origins(text, shown.as_posix(), is_compiled))

    def assembled(name: str, text: str, *listing: str) -> str:
        (scratch / f"{name}.s").write_text(text, "latin-1")
        own = [
            *CPU,
            *assembler_flags(flags),
            *(f"-Wa,{each}" for each in flags if each[:2] == "-I"),
        ]
        output = scratch / f"{name}.o"
        run_on_own_code(folder, COMPILER, *own, *listing, "-c", scratch / f"{name}.s", "-o", output)
        return run_on_own_code(scratch, f"{CROSS}objdump", "-s", output.name).partition("Contents")[
            2
        ]

    listing = scratch / "listing"
    options = f"-almcn={listing}", "--listing-rhs-width=65536", "--listing-cont-lines=0"
    expected = assembled(
        "split",
        "".join(f"{text}\n" for text, _ in lines),
        *(w for each in options for w in ("-Xassembler", each)),
    )
    statements = _used(_expanded(listing.read_text("latin-1"), [origin for _, origin in lines]))
    source = Source(f"{path.stem}.s", statements, is_compiled)
    if assembled("flat", source.text()) != expected:
        raise InputError(
            f"{shown} gives other code once its macros are expanded, so it cannot be rewritten. "
            "Harden a source with simpler macros."
        )
    return source
