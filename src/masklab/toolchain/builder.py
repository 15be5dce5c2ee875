"""Runs firmware/Makefile, and keeps each result under a hash of all that went into it."""

import hashlib
import os
import tempfile
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from masklab.compute import threads
from masklab.errors import BenchError, InputError
from masklab.files import cache_folder, packaged, refuse_existing, write_atomically, write_to_cache
from masklab.options import BuildOptions
from masklab.toolchain import intel_hex, macro_lines, object_cache, own_code, prebuilt, sections
from masklab.toolchain.elf import Elf
from masklab.toolchain.tools import CROSS, compiler_version, run_tool


@dataclass(frozen=True)
class Firmware:
    """A built image. `hex` is what a board is flashed with."""

    elf: Path
    hex: Path
    compiler: str
    #: What the firmware answers to the identity command.
    identity: str

    def copied_to(self, folder: Path) -> "Firmware":
        """A file that is there already must be this same build."""
        copies = {folder / path.name: path.read_bytes() for path in (self.elf, self.hex)}
        for path, content in list(copies.items()):
            if path.is_file() and path.read_bytes() == content:
                del copies[path]
            else:
                refuse_existing(path, "It is another build: choose another folder, or delete it.")
        for path, content in copies.items():
            write_atomically(path, content)
        return replace(self, elf=folder / self.elf.name, hex=folder / self.hex.name)


def read_sources(root: Path) -> dict[str, bytes]:
    """Even a cached build reads them all, which takes three times as long with `Path.rglob`."""
    sources = {}
    for folder, _, names in os.walk(root):
        place = Path(folder)
        within = "".join(f"{part}/" for part in place.relative_to(root).parts)
        for name in names:
            if not (within.startswith("build/") or name.startswith(".")):
                sources[within + name] = (place / name).read_bytes()
    return dict(sorted(sources.items()))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


@lru_cache(maxsize=1)
def _sources_digest(sources: frozenset[tuple[str, bytes]]) -> str:
    return _digest(sorted(sources))


def sources_of(elf: bytes) -> dict[str, bytes]:
    """Our sources, if the identity within this ELF says that it was built from them."""
    sources = read_sources(packaged("firmware"))
    return sources if _sources_digest(frozenset(sources.items())).encode() in elf else {}


def _checksums(firmware: Firmware) -> Path:
    return firmware.elf.with_suffix(".sha256")


def _sums_of(elf: bytes, as_hex: bytes) -> bytes:
    return "".join(f"{hashlib.sha256(each).hexdigest()}\n" for each in (elf, as_hex)).encode()


def _cached(name: str, identity: str, compiler: str) -> tuple[Firmware, bool]:
    """Its place in the cache, and whether it lies there whole. If not, it is made anew."""
    folder = cache_folder() / "firmware" / identity
    firmware = Firmware(folder / f"{name}.elf", folder / f"{name}.hex", compiler, identity)
    try:
        sums = _sums_of(firmware.elf.read_bytes(), firmware.hex.read_bytes())
        return firmware, sums == _checksums(firmware).read_bytes()
    except OSError:
        return firmware, False


def _store(firmware: Firmware, elf: bytes, as_hex: bytes) -> None:
    try:
        write_to_cache(firmware.hex, as_hex)
        write_to_cache(firmware.elf, elf)
        write_to_cache(_checksums(firmware), _sums_of(elf, as_hex))
    except (InputError, BenchError) as error:
        raise type(error)(f"{error} It is the firmware cache, which MASKLAB_CACHE moves.") from None


def _adopt(name: str, elf: Elf) -> Firmware:
    """A copy, so that it cannot change while it is in use."""
    identity = f"{name}-{hashlib.sha256(elf.content).hexdigest()[:24]}"
    firmware, is_there = _cached(name, identity, prebuilt.compiler(elf))
    if not is_there:
        _store(firmware, elf.content, intel_hex.of_flash(elf.flash))
    return firmware


def build(options: BuildOptions, sources: dict[str, bytes] | None = None) -> Firmware:
    target = options.resolved_target
    cipher = target.cipher
    if file := target.prebuilt:
        return _adopt(cipher.label, prebuilt.read(file.path, file.is_hex))
    compiler = compiler_version()
    if options.shares > cipher.max_shares:
        raise InputError(f"{cipher.label} takes {cipher.max_shares} shares at most. Ask for fewer.")
    sources = sources or read_sources(packaged("firmware"))
    added = cipher.sources() | own_code.sources(options)
    name = f"{options.label}-{options.rng}"
    if options.profiling:
        name += "-REVEALS-MASKS"
    if options.plants_shares:
        name += "-PLANTS-SHARES"
    digest = _digest((compiler, name, options.clock, _gadget(options), sorted(added.items())))
    identity = f"{name}-{_sources_digest(frozenset(sources.items()))}-{digest}"
    firmware, is_there = _cached(name, identity, compiler)
    if not is_there:
        _store(firmware, *_make(options, sources | added, identity))
    return firmware


def _gadget(options: BuildOptions) -> str:
    """Around a user's gadget all is hardened, so that what leaks is theirs."""
    return "hardened" if options.has_own_gadget else options.gadget


def trial_build(options: BuildOptions) -> Elf:
    """Of a user's sources that will change again, and so have no place in the cache."""
    sources = read_sources(packaged("firmware")) | own_code.sources(options)
    return Elf(_make(options, sources, "trial")[0])


def _make(options: BuildOptions, sources: dict[str, bytes], identity: str) -> tuple[bytes, bytes]:
    """The ELF and the HEX file."""
    variables = {
        "TARGET": options.resolved_target.cipher.label,
        "SHARES": options.shares,
        "GADGET": _gadget(options),
        "OWN_GADGET": own_code.GADGET_FOLDER if options.has_own_gadget else "",
        "RNG": options.rng,
        "CLOCK": options.clock,
        "PROFILING": options.profiling or "",
        "PLANTING": "plants-shares" if options.plants_shares else "",
        "BUILD_ID": identity,
        "CROSS": CROSS,
        "ASSEMBLER_WRAPPER": macro_lines.wrapper(),
        "OUT": "build",
    }
    settings = [f"{name}={value}" for name, value in variables.items()]
    with tempfile.TemporaryDirectory(prefix="masklab-") as scratch:
        for name, content in sources.items():
            path = Path(scratch, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        built = Path(scratch, "build")
        planned = run_tool("make", "-n", *settings, folder=Path(scratch))
        lacking = object_cache.restore(planned.stdout, sources, Path(scratch))
        made = run_tool("make", "-s", f"-j{threads()}", *settings, folder=Path(scratch))
        if made.returncode:
            kind = InputError if options.has_own_code else BenchError
            raise kind(f"The firmware does not build:\n{made.stderr.strip()}")
        object_cache.keep(lacking)
        elf = (built / "firmware.elf").read_bytes()
        if options.has_own_code:
            sections.require_set_up(Elf(elf))
        return elf, (built / "firmware.hex").read_bytes()
