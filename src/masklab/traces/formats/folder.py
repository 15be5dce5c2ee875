"""A folder with one file for each trace, and any texts in files such as plaintext.npy."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.traces.base import Info
from masklab.traces.formats import csv_table, lecroy, npy, side_files
from masklab.traces.formats.base import Contents, LazyArray
from masklab.traces.roles import role_of

#: What differs between the names of one series: numbers and hex, but not a LeCroy channel's digit.
_VARYING = re.compile(r"[0-9a-fA-F]{16,}|(?<!^[CFMZ])\d+")


def _whole(array: LazyArray) -> NDArray[Any]:
    if array.fault:
        raise InputError(array.fault)
    return array.rows(0, array.shape[0])


def _from_text(path: Path, resources: ExitStack) -> NDArray[Any]:
    """A row or a column of values. A column that only rises is the time, and is left out."""
    tables = [_whole(array) for array in csv_table.read(path, resources).arrays.values()]
    numbers = [table for table in tables if table.dtype.kind != "U"]
    if not numbers:
        raise InputError("it holds no numbers.")
    table = np.hstack(numbers)
    if len(table) == 1:
        return table
    if table.shape[1] > 1 and (np.diff(table[:, 0].astype(float)) > 0).all():
        table = table[:, 1:]
    if table.shape[1] > 1:
        raise InputError(
            f"it has {table.shape[1]} columns that could be the trace. Save one channel in each "
            "file, with a decimal point in its numbers."
        )
    return table.T


def _rows_in(path: Path) -> NDArray[Any]:
    """A file has one trace, or several of a sequence."""
    suffix = path.suffix.lower()
    try:
        with ExitStack() as resources:
            if suffix in csv_table.SUFFIXES:
                return _from_text(path, resources)
            if suffix in lecroy.SUFFIXES:
                return _whole(lecroy.read(path, resources).arrays["traces"])
            return np.atleast_2d(_whole(npy.open_array(path, resources)).squeeze())
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except (ValueError, IndexError) as error:
        raise InputError(f"{path.name} is damaged ({error}). Copy it again.") from None


def _series(files: list[Path]) -> LazyArray:
    try:
        first = _rows_in(files[0])
    except InputError as error:
        return LazyArray.unreadable(str(error))
    # One text file may happen to hold whole numbers alone.
    dtype = np.dtype(float) if files[0].suffix.lower() in csv_table.SUFFIXES else first.dtype
    each = len(first)

    def rows(start: int, stop: int) -> NDArray[Any]:
        parts = [np.empty((0, *first.shape[1:]), dtype)]
        for file in files[start // each : -(-stop // each)]:
            parts.append(part := _rows_in(file))
            if part.shape != first.shape or not np.can_cast(part.dtype, dtype):
                raise InputError(
                    f"{file.name} has {part.size:,} values of {part.dtype}, and {files[0].name} "
                    f"{first.size:,} of {first.dtype}. Remove the files that differ."
                )
        return np.concatenate(parts)[start % each :][: stop - start]

    return LazyArray((each * len(files), *first.shape[1:]), dtype, rows)


def _in_natural_order(path: Path) -> list[object]:
    """So that trace9 comes before trace10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def read(path: Path, resources: ExitStack) -> Contents:
    arrays: dict[str, LazyArray] = {}
    by_pattern: dict[str, list[Path]] = {}
    for file in sorted(path.iterdir(), key=_in_natural_order):
        if file.name.startswith(".") or not file.is_file():
            continue
        if file.suffix.lower() in side_files.SUFFIXES and role_of(file.stem):
            arrays[file.name if file.stem in arrays else file.stem] = side_files.open_array(
                file, resources
            )
        elif file.suffix.lower() in (*side_files.SUFFIXES, *lecroy.SUFFIXES):
            by_pattern.setdefault(_VARYING.sub("*", file.name), []).append(file)
    rivals = []
    for pattern, files in by_pattern.items():
        stem = Path(pattern).stem.replace("*", "")
        if role_of(stem) not in (None, "traces"):
            arrays[stem] = _series(files)
        elif "*" in pattern:
            arrays[pattern] = _series(files)
            rivals.append(pattern)
    if not arrays:
        raise InputError("it is a folder without numbered .npy, .csv or .trc files. Name a file.")
    is_measured = bool(rivals) and all(name.lower().endswith(lecroy.SUFFIXES) for name in rivals)
    return Contents(
        arrays,
        Info(origin="measured" if is_measured else "unknown"),
        traces_at=rivals[0] if len(rivals) == 1 else None,
    )
