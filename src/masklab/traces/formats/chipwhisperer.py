"""ChipWhisperer projects: a .cwp that lists segments, each a .cfg and some .npy files."""

import re
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.files import read_text
from masklab.traces.base import Info
from masklab.traces.formats import npy
from masklab.traces.formats.base import Contents, LazyArray

SUFFIXES = (".cwp",)
ARRAYS = ("traces", "textin", "textout", "keylist")


def _entries(path: Path) -> dict[str, str]:
    pairs = re.findall(r"^\s*(\w+)\s*=(.*)$", read_text(path), re.MULTILINE)
    return {name.lower(): value.strip().strip("\"'") for name, value in pairs}


def _segment_configs(path: Path) -> list[Path]:
    entries = _entries(path)
    return [
        path.parent.joinpath(*PureWindowsPath(value).parts)
        for name, value in entries.items()
        if name.startswith("tracefile")
        and entries.get(name.replace("tracefile", "enabled"), "true").lower() != "false"
    ]


def _rows(file: Path, start: int, stop: int) -> NDArray[Any]:
    # Opened for each read: a long campaign has more segments than a process may hold open.
    with ExitStack() as resources:
        return npy.open_array(file, resources).rows(start, stop)


def _joined(segments: list[tuple[Path, int]]) -> LazyArray | None:
    """One array from each segment's file, without the spare rows that follow its traces."""
    layouts = set()
    for file, count in segments:
        if not file.is_file():
            return None
        with ExitStack() as resources:
            array = npy.open_array(file, resources)
        if array.dtype.hasobject:
            return None
        if array.shape[0] < count:
            raise InputError(f"{file.name} is truncated: it has {array.shape[0]} of {count} rows.")
        layouts.add((array.shape[1:], array.dtype))
    if len(layouts) > 1:
        raise InputError("its segments differ in length or type. Enable only those that agree.")
    ((width, dtype),) = layouts

    def rows(start: int, stop: int) -> NDArray[Any]:
        parts = [np.empty((0, *width), dtype)]
        for file, count in segments:
            if start < count and stop > 0:
                parts.append(_rows(file, max(start, 0), min(stop, count)))
            start, stop = start - count, stop - count
        return np.concatenate(parts)

    return LazyArray((sum(count for _, count in segments), *width), dtype, rows)


def read(path: Path, resources: ExitStack) -> Contents:
    segments = []
    for config in _segment_configs(path):
        if not config.is_file():
            raise InputError(f"its segment {config} is missing. Copy the _data folder with it.")
        entries = _entries(config)
        if not entries.get("numtraces", "").isdecimal() or "prefix" not in entries:
            raise InputError(f"{config.name} lacks numTraces or prefix. Save the project again.")
        segments.append((str(config.parent / entries["prefix"]), int(entries["numtraces"])))
    segments = [segment for segment in segments if segment[1]]
    if not segments:
        raise InputError("it is no ChipWhisperer project, or lists no traces.")
    joined = {
        name: _joined([(Path(f"{at}{name}.npy"), n) for at, n in segments]) for name in ARRAYS
    }
    if joined["traces"] is None:
        raise InputError("a segment's traces.npy is missing or pickled. Save the project again.")
    return Contents(
        {name: array for name, array in joined.items() if array}, Info(origin="measured")
    )
