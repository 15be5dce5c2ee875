"""Runs firmware/Makefile, and keeps each result under a hash of all that went into it."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import platformdirs

from masklab import ciphers
from masklab.compute import threads
from masklab.errors import BenchError, InputError
from masklab.files import packaged, refuse_existing, write_atomically
from masklab.options import BuildOptions

COMPILER = "arm-none-eabi-gcc"
HOW_TO_INSTALL = {
    COMPILER: "Install Arm GCC: `sudo apt install gcc-arm-none-eabi` (Debian, Ubuntu), "
    "`sudo dnf install arm-none-eabi-gcc-cs` (Fedora), `brew install arm-none-eabi-gcc` (macOS), "
    "or the Arm GNU Toolchain from developer.arm.com.",
    "make": "Install GNU make: `sudo apt install make`, or `conda install -c conda-forge make`.",
}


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


def find_tool(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise BenchError(f"The firmware needs {name}, which is not on PATH. {HOW_TO_INSTALL[name]}")
    return path


@cache
def _version(compiler: str) -> str:
    answer = subprocess.run([compiler, "--version"], capture_output=True, text=True, check=False)
    if answer.returncode or not answer.stdout:
        raise BenchError(f"{compiler} does not run. {HOW_TO_INSTALL[COMPILER]}")
    return answer.stdout.splitlines()[0]


def cache_folder() -> Path:
    return Path(os.environ.get("MASKLAB_CACHE") or platformdirs.user_cache_dir("masklab"))


def read_sources(root: Path) -> dict[str, bytes]:
    paths = {path.relative_to(root).as_posix(): path for path in sorted(root.rglob("*"))}
    return {
        name: path.read_bytes()
        for name, path in paths.items()
        if path.is_file() and not name.startswith("build/") and not path.name.startswith(".")
    }


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


def sources_of(elf: bytes) -> dict[str, bytes]:
    """Our sources, if the identity within this ELF says that it was built from them."""
    sources = read_sources(packaged("firmware"))
    return sources if _digest(sorted(sources.items())).encode() in elf else {}


def build(options: BuildOptions, sources: dict[str, bytes] | None = None) -> Firmware:
    compiler = _version(find_tool(COMPILER))
    cipher = ciphers.find(options.target)
    if options.shares > cipher.max_shares:
        raise InputError(f"{cipher.label} takes {cipher.max_shares} shares at most. Ask for fewer.")
    sources = (sources or read_sources(packaged("firmware"))) | cipher.sources()
    name = f"{cipher.label}-{options.shares}-{options.gadget}-{options.rng}"
    name += "-REVEALS-MASKS" * bool(options.profiling)
    digest = _digest((compiler, name, options.clock))
    identity = f"{name}-{_digest(sorted(sources.items()))}-{digest[:8]}"
    folder = cache_folder() / "firmware" / identity
    firmware = Firmware(folder / f"{name}.elf", folder / f"{name}.hex", compiler, identity)
    if not (firmware.elf.is_file() and firmware.hex.is_file()):
        _make(options, sources, firmware)
    return firmware


def _make(options: BuildOptions, sources: dict[str, bytes], firmware: Firmware) -> None:
    variables = {
        "TARGET": ciphers.find(options.target).label,
        "SHARES": options.shares,
        "GADGET": options.gadget,
        "RNG": options.rng,
        "CLOCK": options.clock,
        "PROFILING": options.profiling or "",
        "BUILD_ID": firmware.identity,
        "CROSS": COMPILER.removesuffix("gcc"),
        "OUT": "build",
    }
    command = [find_tool("make"), "-s", f"-j{threads()}"]
    command += [f"{name}={value}" for name, value in variables.items()]
    # Anything else in the environment, such as an outer make's flags, could change the build.
    kept = ("PATH", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR", "LD_LIBRARY_PATH")
    environment = {name: os.environ[name] for name in kept if name in os.environ}
    with tempfile.TemporaryDirectory(prefix="masklab-") as scratch:
        for name, content in sources.items():
            path = Path(scratch, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        made = subprocess.run(
            command, cwd=scratch, env=environment, capture_output=True, text=True, check=False
        )
        if made.returncode:
            raise BenchError(f"The firmware does not build:\n{made.stderr.strip()}")
        for product in (firmware.hex, firmware.elf):
            built = Path(scratch, "build", "firmware" + product.suffix)
            write_atomically(product, built.read_bytes(), replace=True)
