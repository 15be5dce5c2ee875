"""File formats. Each module has `SUFFIXES` and `read`, and `write` if masklab writes it."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from masklab.errors import InputError
from masklab.traces.formats import (
    archive,
    chipwhisperer,
    csv_table,
    eshard,
    folder,
    hdf5,
    lecroy,
    matlab,
    npy,
    npz,
    riscure,
    side_files,
    zarr_store,
)
from masklab.traces.formats.base import Contents

FORMATS = (
    hdf5,
    eshard,
    npz,
    npy,
    riscure,
    chipwhisperer,
    archive,
    zarr_store,
    matlab,
    csv_table,
    lecroy,
)


def by_suffix(path: Path, ability: str) -> ModuleType:
    able = [module for module in FORMATS if hasattr(module, ability)]
    for module in able:
        if path.suffix.lower() in module.SUFFIXES:
            return module
    known = ", ".join(suffix for module in able for suffix in module.SUFFIXES)
    raise InputError(f"masklab can {ability} {known}, and '{path.name}' is none of them.")


def _for_reading(path: Path) -> ModuleType:
    """By its first bytes where they tell, since names lie."""
    if path.is_dir():
        return zarr_store if zarr_store.claims(each.name for each in path.iterdir()) else folder
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise InputError("it is empty. Capture or copy it again.")
    for module in FORMATS:
        if start.startswith(getattr(module, "MAGIC", ())):
            return module
    return by_suffix(path, "read")


def read(path: Path, resources: ExitStack) -> Contents:
    module = _for_reading(path)
    contents: Contents = module.read(path, resources)
    if module not in (npy, csv_table):
        return contents
    return replace(contents, arrays=side_files.beside(path, resources) | contents.arrays)
