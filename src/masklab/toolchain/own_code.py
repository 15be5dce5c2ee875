"""Compiles users' sources where they lie, into objects that a build adds to our own sources."""

import shlex
import tempfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from masklab.errors import InputError, nearest
from masklab.files import expand_home, packaged
from masklab.options import SOURCE_SUFFIXES, BuildOptions
from masklab.targets.own.target_file import TargetFile
from masklab.toolchain import glue, macro_lines, sections
from masklab.toolchain.names import as_in_source, linked_name
from masklab.toolchain.tools import COMPILER, CROSS, compiler_version, run_tool

CPU = ("-mcpu=cortex-m4", "-mthumb")
CPP_SUFFIXES = (".cpp", ".cc", ".cxx")
WITHOUT_CPP_RUNTIME = (
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    "-fno-unwind-tables",
    "-fno-use-cxa-atexit",
)
TARGET_OBJECT = "own/target.o"
GADGET, GADGET_FOLDER = "masked_and_xor", "own/gadget"


def words_of(cflags: str | None) -> list[str]:
    try:
        return shlex.split(cflags or "")
    except ValueError as error:
        raise InputError(f"Bad cflags {cflags!r}: {error}. Write them as for a shell.") from None


def run_on_own_code(folder: Path, tool: str, *arguments: object) -> str:
    done = run_tool(tool, *arguments, folder=folder)
    if done.returncode:
        raise InputError(f"Your code does not build:\n{done.stderr.strip()}")
    return done.stdout


def compiler_flags(options: BuildOptions, folder: Path) -> list[str]:
    firmware = packaged("firmware")
    flags = [*CPU, "-O2", "-g", "-ffunction-sections", "-fdata-sections", f"-I{firmware}"]
    flags += [f"-DSHARES={options.shares}", f"-DRNG_MODE_{options.rng}"]
    # These keep this machine's folders out of the ELF.
    return flags + [f"-ffile-prefix-map={each}=." for each in (folder, firmware)]


class _Unit:
    """Sources that become one object, of which only a few names are seen from outside. So the
    others cannot clash with the harness's."""

    def __init__(self, flags: Sequence[str], folder: Path, scratch: str) -> None:
        self._folder, self._scratch, self._objects = folder, Path(scratch), list[Path]()
        self._flags = [*flags, f"-ffile-prefix-map={scratch}=."]

    def compile(self, source: Path, cflags: Sequence[str] = ()) -> Path:
        if source.suffix not in SOURCE_SUFFIXES or not source.is_file():
            raise InputError(
                f"{source} is no source file. Name a .c, .cpp, .S or .s file that exists."
            )
        if source.is_relative_to(self._folder):
            source = source.relative_to(self._folder)
        self._objects.append(self._scratch / f"{len(self._objects)}.o")
        # Link-time optimisation would compile it again, out of our sight.
        language = WITHOUT_CPP_RUNTIME if source.suffix in CPP_SUFFIXES else ()
        options = [*self._flags, *language, *cflags, "-fno-lto", "-c", "-o", self._objects[-1]]
        if source.suffix.lower() == ".s" and (wrapper := macro_lines.wrapper()):
            options += ["-wrapper", wrapper]
        run_on_own_code(
            self._folder, COMPILER, *options, f"./{source}" if str(source)[0] in "-@" else source
        )
        return self._objects[-1]

    def add_object(self, content: bytes) -> None:
        self._objects.append(self._scratch / f"{len(self._objects)}.o")
        self._objects[-1].write_bytes(content)

    def require(self, names: Sequence[str], where: str) -> dict[str, str]:
        """The linker's name for each."""
        # Without a target, nm first loads each compiler's plugin, which takes far longer.
        flags = "-gP", "--defined-only", "--target=elf32-littlearm"
        listed = run_on_own_code(self._scratch, f"{CROSS}nm", *flags, *self._objects)
        defined = [
            line.split()[0] for line in listed.splitlines() if not line.endswith(":") and line
        ]
        linked = {name: linked_name(name, defined) for name in names}
        if missing := [name for name in names if not linked[name]]:
            name = missing[0]
            hint = nearest(name, list(map(as_in_source, defined))) if defined else ""
            raise InputError(f"{where} must define '{name}', and not as static. {hint}".strip())
        return {name: found for name, found in linked.items() if found}

    def link(self, exported: Sequence[str]) -> bytes:
        whole = self._scratch / "whole.o"
        run_on_own_code(
            self._scratch,
            f"{CROSS}ld",
            "-r",
            "-d",
            "--no-warn-mismatch",
            *self._objects,
            "-o",
            whole,
        )
        listing = run_on_own_code(self._scratch, f"{CROSS}objdump", "-h", "-t", "-r", "-w", whole)
        edits = [*sections.placements(listing), *(f"-G{name}" for name in exported)]
        run_on_own_code(self._scratch, f"{CROSS}objcopy", *edits, whole)
        return whole.read_bytes()


def _gadget(options: BuildOptions) -> dict[str, bytes]:
    source = expand_home(options.gadget).resolve()
    with tempfile.TemporaryDirectory(prefix="masklab-") as scratch:
        unit = _Unit(compiler_flags(options, source.parent), source.parent, scratch)
        unit.compile(source, words_of(options.cflags))
        if unit.require([GADGET], options.gadget)[GADGET] != GADGET:
            raise InputError(f'In {options.gadget}, declare {GADGET} as extern "C".')
        return {f"{GADGET_FOLDER}/gadget.o": unit.link([GADGET])}


@lru_cache(maxsize=64)
def _compiled_glue(flags: tuple[str, ...], source: str, parameters: str, _tools: object) -> bytes:
    """`_tools` is all else that the object depends on."""
    with tempfile.TemporaryDirectory(prefix="masklab-") as scratch:
        path = Path(scratch, "masklab-glue.c")
        path.write_text(source)
        Path(scratch, "parameters.h").write_text(parameters)
        unit = _Unit(flags, packaged("firmware"), scratch)
        return unit.compile(path, [f"-I{scratch}"]).read_bytes()


def _glue(options: BuildOptions, source: str, parameters: str) -> bytes:
    """Users' sources may include any file, and so are compiled each time. Ours need not be."""
    firmware = packaged("firmware")
    tools = compiler_version(), *(path.read_bytes() for path in sorted(firmware.rglob("*.h")))
    return _compiled_glue(tuple(compiler_flags(options, firmware)), source, parameters, tools)


def _target(options: BuildOptions, target: TargetFile) -> dict[str, bytes]:
    parameters = glue.parameters(target, options.shares)
    with tempfile.TemporaryDirectory(prefix="masklab-") as scratch:
        unit = _Unit(compiler_flags(options, target.folder), target.folder, scratch)
        for name in target.sources:
            unit.compile(target.path(name), words_of(target.cflags) + words_of(options.cflags))
        variables = [argument.symbol for argument in target.argument if argument.symbol]
        linked = unit.require([name for name, _ in target.calls()] + variables, "The sources")
        unit.add_object(_glue(options, glue.source(target, options.shares, linked), parameters))
        return {TARGET_OBJECT: unit.link(glue.EXPORTS), "own/parameters.h": parameters.encode()}


def sources(options: BuildOptions) -> dict[str, bytes]:
    """By their path within the firmware."""
    added = _gadget(options) if options.has_own_gadget else {}
    if isinstance(options.layout, TargetFile):
        return added | _target(options, options.layout)
    if options.cflags and not added:
        # From a file, so that neither make nor its shell reads them.
        return {"cipher.flags": shlex.join(words_of(options.cflags)).encode()}
    return added
