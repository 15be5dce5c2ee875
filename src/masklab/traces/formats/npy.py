"""numpy's .npy: one array."""

import math
import shutil
import tempfile
import tokenize
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from masklab.files import read_failure
from masklab.traces.formats import spill
from masklab.traces.formats.base import Contents, LazyArray

SUFFIXES = (".npy",)
MAGIC = b"\x93NUMPY"


def lazy(stream: IO[bytes], size: int, name: str, resources: ExitStack) -> LazyArray:
    """An array in a stream of `size` bytes. A pickled one is never read."""
    try:
        is_first_version = npy_format.read_magic(stream) == (1, 0)  # type: ignore[no-untyped-call]
        parse = (
            npy_format.read_array_header_1_0
            if is_first_version
            else npy_format.read_array_header_2_0
        )
        shape, column_major, dtype = parse(stream)  # type: ignore[no-untyped-call]
    except (ValueError, SyntaxError, tokenize.TokenError):
        return LazyArray.unreadable(f"{name} has no whole .npy header. Copy or export it again.")
    if dtype.hasobject:
        return LazyArray.unreadable(
            f"{name} holds pickled objects, which masklab never loads. Save it as numbers."
        )
    shape, offset = shape or (1,), stream.tell()
    row_bytes = dtype.itemsize * math.prod(shape[1:])
    if offset + shape[0] * row_bytes > size:
        return LazyArray.unreadable(
            f"{name} is truncated: shorter than its header says. Copy it again."
        )
    spilled: list[IO[bytes]] = []

    def rows(start: int, stop: int) -> NDArray[Any]:
        if not column_major or len(shape) == 1:
            stream.seek(offset + start * row_bytes)
            data = stream.read((stop - start) * row_bytes)
            return np.frombuffer(data, dtype).reshape(stop - start, *shape[1:])
        if not spilled:  # a row is spread over the whole stream, which may not seek well
            stream.seek(offset)
            spilled.append(_temporary_copy(stream, size, name, resources))
        columns = np.empty((math.prod(shape[1:]), stop - start), dtype)
        for index, column in enumerate(columns):
            spilled[0].seek((index * shape[0] + start) * dtype.itemsize)
            column[:] = np.frombuffer(spilled[0].read(column.nbytes), dtype)
        return columns.reshape(*shape[:0:-1], stop - start).T

    return LazyArray(shape, dtype, rows)


def _temporary_copy(stream: IO[bytes], size: int, name: str, resources: ExitStack) -> IO[bytes]:
    with spill.writing(f"{name} is stored column by column, and", size), ExitStack() as on_failure:
        copy = on_failure.enter_context(tempfile.TemporaryFile())
        shutil.copyfileobj(stream, copy)
        copy.flush()
        resources.push(on_failure.pop_all())
        return copy


def open_array(path: Path, resources: ExitStack) -> LazyArray:
    try:
        file = resources.enter_context(path.open("rb"))
    except OSError as error:
        return LazyArray.unreadable(f"{path} cannot be opened: {read_failure(error)}")
    return lazy(file, path.stat().st_size, path.name, resources)


def read(path: Path, resources: ExitStack) -> Contents:
    return Contents({"traces": open_array(path, resources)}, traces_at="traces")
