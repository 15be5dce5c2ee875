"""Finding and running the compiler and make."""

import errno
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from masklab.errors import BenchError

CROSS = "arm-none-eabi-"
COMPILER = f"{CROSS}gcc"
_INSTALL_GCC = (
    "Install Arm GCC: `sudo apt install gcc-arm-none-eabi` (Debian, Ubuntu), "
    "`sudo dnf install arm-none-eabi-gcc-cs` (Fedora), `brew install arm-none-eabi-gcc` (macOS), "
    "or the Arm GNU Toolchain from developer.arm.com."
)
_INSTALL_MAKE = "Install GNU make: `sudo apt install make`, or `conda install -c conda-forge make`."
# Anything else in the environment, such as an outer make's flags, could change a build.
_KEPT_VARIABLES = ("PATH", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR", "LD_LIBRARY_PATH")


def find_tool(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        remedy = _INSTALL_MAKE if name == "make" else _INSTALL_GCC
        raise BenchError(f"The firmware needs {name}, which is not on PATH. {remedy}")
    return path


def run_tool(name: str, *arguments: object, folder: Path) -> subprocess.CompletedProcess[str]:
    """The caller judges a failure, unless the disk is to blame and not the code."""
    done = subprocess.run(
        [find_tool(name), *map(str, arguments)],
        cwd=folder,
        env={name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode and os.strerror(errno.ENOSPC) in done.stderr:
        raise BenchError(
            f"The firmware is built in {tempfile.gettempdir()}, which is full. Make room there, "
            "or name another folder in TMPDIR."
        )
    return done


@cache
def _version(compiler: str) -> str:
    answer = subprocess.run([compiler, "--version"], capture_output=True, text=True, check=False)
    if answer.returncode or not answer.stdout:
        raise BenchError(f"{compiler} does not run. {_INSTALL_GCC}")
    return answer.stdout.splitlines()[0]


def compiler_version() -> str:
    return _version(find_tool(COMPILER))
