"""Zarr, as a folder or a .zip. ChipWhisperer's projects after version 6 are such stores."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError, install_hint
from masklab.traces.formats.base import Contents, LazyArray

SUFFIXES = (".zarr",)
_METADATA = ("zarr.json", ".zgroup", ".zarray")
SCANNED_SAMPLES = 1 << 22


def claims(names: Iterable[str]) -> bool:
    """Whether these members of a folder or an archive are those of a store."""
    return any(PurePosixPath(name).name in _METADATA for name in names)


def _lazy(name: str, array: Any) -> LazyArray:
    if not array.shape or np.dtype(array.dtype).kind == "O":
        # In version 2 of the format, an array of objects may be a pickle.
        return LazyArray.unreadable(f"'{name}' is no array of numbers. Save it as one.")
    if array.size and not array.nchunks_initialized and name != "traces":
        return LazyArray.unreadable(f"'{name}' was never written, or is all zeros.")

    def rows(start: int, stop: int) -> NDArray[Any]:
        return np.asarray(array[start:stop])

    return LazyArray(array.shape, np.dtype(array.dtype), rows)


def _without_spare_rows(traces: LazyArray) -> int:
    """ChipWhisperer makes room in advance, and does not record how much of it is used."""
    step = max(SCANNED_SAMPLES // max(traces.shape[1], 1), 1)
    for stop in range(traces.shape[0], 0, -step):
        start = max(stop - step, 0)
        if len(used := np.flatnonzero(traces.rows(start, stop).any(axis=1))):
            return start + int(used[-1]) + 1
    return 0


def _is_pickled(array: Any) -> bool:
    described = array.metadata.to_dict()
    codecs = [*(described.get("filters") or ()), described.get("compressor") or {}]
    codecs += described.get("codecs") or ()
    return any("pickle" in str(codec).lower() for codec in codecs)


def read(path: Path, resources: ExitStack) -> Contents:
    try:
        import zarr
        from zarr.storage import ZipStore
    except ImportError:
        raise InputError(f"that takes zarr. {install_hint('formats')}") from None

    store = path if path.is_dir() else resources.enter_context(closing(ZipStore(path, mode="r")))
    root = zarr.open(store, mode="r")
    members = [("traces", root)] if isinstance(root, zarr.Array) else root.members(max_depth=4)
    arrays = {
        name: LazyArray.unreadable(f"'{name}' is pickled, and masklab loads no pickle.")
        if _is_pickled(array)
        else _lazy(name, array)
        for name, array in sorted(members, key=lambda member: member[0])
        if isinstance(array, zarr.Array)
    }
    if (traces := arrays.get("traces")) is None or len(traces.shape) != 2:
        return Contents(arrays)
    used = _without_spare_rows(traces)
    if used == traces.shape[0]:
        return Contents(arrays)
    spare = f"The last {traces.shape[0] - used:,} rows of {path.name} are blank, and were left out."
    kept = {
        name: array.first_rows(used) if array.shape[0] == traces.shape[0] else array
        for name, array in arrays.items()
    }
    return Contents(kept, notes=[spare])
