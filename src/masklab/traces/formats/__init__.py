"""File formats. Each module has `SUFFIXES` and `read`, and `write` if masklab writes it."""

from pathlib import Path
from types import ModuleType

from masklab.errors import InputError
from masklab.traces.formats import chipwhisperer, eshard, hdf5, npy, npz, riscure

FORMATS = (hdf5, eshard, npz, npy, riscure, chipwhisperer)


def by_suffix(path: Path, ability: str) -> ModuleType:
    able = [module for module in FORMATS if hasattr(module, ability)]
    for module in able:
        if path.suffix.lower() in module.SUFFIXES:
            return module
    known = ", ".join(suffix for module in able for suffix in module.SUFFIXES)
    raise InputError(f"masklab can {ability} {known}, and '{path.name}' is none of them.")


def for_reading(path: Path) -> ModuleType:
    """By its first bytes where they tell, since names lie."""
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise InputError("it is empty. Capture or copy it again.")
    for module in FORMATS:
        if start.startswith(getattr(module, "MAGIC", ())):
            return module
    return by_suffix(path, "read")
