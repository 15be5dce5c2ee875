"""Writes trace files so that no crash can spoil what was already written.

HDF5 lays out the whole file once, with contiguous arrays. After that its structure never
changes: rows go straight to their offsets, reach the disk, and only then does `valid_traces`
rise. So an append costs the same at any position.
"""

import math
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from masklab.errors import BenchError, InputError, size_text
from masklab.traces import header
from masklab.traces.base import Batch, Info

HEADROOM_BYTES = 1 << 20


def file_bytes(info: Info, example: Batch, count: int) -> int:
    rows = [array.itemsize * math.prod(array.shape[1:]) for array in example.arrays().values()]
    return count * sum(rows) + len(info.elf or b"")


@contextmanager
def new_file(path: Path, layout: str = "earliest") -> Iterator[h5py.File]:
    """Written through Python's own file, so that a full disk is a plain OSError."""
    # The earliest layout has no "open for writing" flag that a crash could leave set.
    with (
        path.open("w+b") as raw,
        h5py.File(raw, "w", libver=(layout, "latest"), alignment_interval=64) as file,
    ):
        yield file


def create(path: Path, info: Info, example: Batch, count: int) -> None:
    """Lay out an empty file for `count` traces with the arrays of `example`."""
    needed = file_bytes(info, example, count) + HEADROOM_BYTES
    if needed > (free := shutil.disk_usage(path.parent).free):
        raise InputError(
            f"{count:,} traces need {size_text(needed)}, and {path.parent} has "
            f"{size_text(free)} free. Take fewer traces or a shorter region, or keep only "
            "the statistics with --no-traces."
        )
    with new_file(path) as file:
        header.write(file, info)
        file.attrs["valid_traces"] = 0
        for name, array in example.arrays().items():
            layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            layout.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
            layout.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
            file.create_dataset(name, (count, *array.shape[1:]), array.dtype, dcpl=layout)


class Appender:
    """Goes on where a file's valid traces end. The caller keeps other writers away."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("r+b", buffering=0)
        with h5py.File(self._file, "r") as file:
            self.count = int(file.attrs["valid_traces"])
            self._layout = {
                name: (array.id.get_offset(), array.dtype) for name, array in file.items()
            }

    def append(self, batch: Batch, retries: Mapping[str, int], branch: int | None = None) -> None:
        try:
            for name, array in batch.arrays().items():
                offset, dtype = self._layout[name]
                rows = np.ascontiguousarray(array, dtype)
                self._file.seek(offset + self.count * rows[0].nbytes)
                pending = rows.data.cast("B")
                while pending:
                    pending = pending[self._file.write(pending) :]
            os.fsync(self._file.fileno())
            with h5py.File(self._file, "r+") as file:
                file.attrs.modify("retries", header.padded_retries(retries))
                if branch is not None:
                    file.attrs.modify("branch", branch)
                file.attrs.modify("valid_traces", self.count + len(batch.traces))
            os.fsync(self._file.fileno())
        except OSError as error:
            raise BenchError(
                f"Cannot write {self._path}: {error.strerror}. Its first {self.count:,} traces "
                "are safe. Make room, and go on with --resume."
            ) from None
        self.count += len(batch.traces)

    def close(self) -> None:
        self._file.close()
