"""The two errors and the warning that users meet, and help in wording them."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave is wrong. The command exits with 2."""


class BenchError(RuntimeError):
    """The toolchain, the bench, the firmware or the disk failed. The command exits with 1."""


class DataWarning(UserWarning):
    """Something was left out, rounded or of no effect, and the result has no place to say so."""


def warn(note: str) -> None:
    warnings.warn(note, DataWarning, stacklevel=2)


def install_hint(extra: str) -> str:
    """By path, since the name masklab on PyPI is not ours and could bring anyone's code."""
    return f"In masklab's source folder, run: pip install '.[{extra}]'"


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that names the closest valid name, and all of them where they are few."""
    names = list(valid)
    close = get_close_matches(name.lower(), names, n=1, cutoff=0.4)
    hints = [f"Did you mean '{close[0]}'?"] if close else []
    if len(names) <= 12 or not close:
        hints.append(f"Choose from: {', '.join(names[:40])}{', ...' if names[40:] else ''}.")
    return " ".join(hints)


def size_text(byte_count: float) -> str:
    for unit in ("bytes", "KiB", "MiB", "GiB"):
        if byte_count < 1000:
            return f"{byte_count:.3g} {unit}"
        byte_count /= 1024
    return f"{byte_count:,.1f} TiB"
