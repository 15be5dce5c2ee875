"""ChipWhisperer projects: a .cwp that lists segments, each a .cfg and some .npy files."""

import re
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.files import lies_within, read_text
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


def _outside(file: Path, project: Path) -> str | None:
    """Why the file is not read, if it is not. A project may come from anyone."""
    if any(lies_within(file, each.parent) for each in (project, project.resolve())):
        return None
    return (
        f"{file} leads outside the project's folder, and masklab reads nothing there. If it "
        "belongs to the project, move it into the _data folder, or open its traces.npy directly."
    )


def _joined(name: str, segments: list[tuple[Path, int]], project: Path) -> LazyArray:
    """One array from each segment's file, without the spare rows that follow its traces."""
    layouts = set()
    for file, count in segments:
        if fault := _outside(file, project):
            return LazyArray.unreadable(fault)
        if not file.is_file():
            return LazyArray.unreadable(f"{file} is missing. Copy the whole _data folder.")
        with ExitStack() as resources:
            array = npy.open_array(file, resources)
        if array.fault:
            return array
        if array.shape[0] < count:
            return LazyArray.unreadable(
                f"{file.name} is truncated: it has {array.shape[0]} of {count} rows. Copy it again."
            )
        layouts.add((array.shape[1:], array.dtype))
    if len(layouts) > 1:
        return LazyArray.unreadable(
            f"its segments differ in the length or type of {name}. Enable only those that agree."
        )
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
        if fault := _outside(config, path):
            raise InputError(fault)
        if not config.is_file():
            raise InputError(f"its segment {config} is missing. Copy the _data folder with it.")
        entries = _entries(config)
        if not entries.get("numtraces", "").isdecimal() or "prefix" not in entries:
            raise InputError(f"{config.name} lacks numTraces or prefix. Save the project again.")
        segments.append((str(config.parent / entries["prefix"]), int(entries["numtraces"])))
    segments = [segment for segment in segments if segment[1]]
    if not segments:
        raise InputError("it is no ChipWhisperer project, or lists no traces.")
    arrays = {
        name: _joined(name, [(Path(f"{at}{name}.npy"), count) for at, count in segments], path)
        for name in ARRAYS
    }
    return Contents(arrays, Info(origin="measured"), traces_at="traces")
