"""A .npy file of traces. Its metadata lies in other .npy files beside it."""

import math
import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.traces.formats.base import Contents, LazyArray

SUFFIXES = (".npy",)
MAGIC = b"\x93NUMPY"


def lazy(stream: IO[bytes], size: int, name: str, resources: ExitStack) -> LazyArray:
    """An array in a stream of `size` bytes. A pickled one is described, and never read."""
    try:
        is_first_version = npy_format.read_magic(stream) == (1, 0)  # type: ignore[no-untyped-call]
        parse = (
            npy_format.read_array_header_1_0
            if is_first_version
            else npy_format.read_array_header_2_0
        )
        shape, column_major, dtype = parse(stream)  # type: ignore[no-untyped-call]
    except ValueError:
        raise InputError(f"{name} has no whole .npy header. Copy or export it again.") from None
    shape, offset = shape or (1,), stream.tell()
    row_bytes = dtype.itemsize * math.prod(shape[1:])
    if not dtype.hasobject and offset + shape[0] * row_bytes > size:
        raise InputError(f"{name} is truncated: shorter than its header says. Copy it again.")
    spilled: list[IO[bytes]] = []

    def rows(start: int, stop: int) -> NDArray[Any]:
        if dtype.hasobject:
            raise InputError(
                f"{name} holds pickled objects, which masklab never loads. Save it as numbers."
            )
        if not column_major or len(shape) == 1:
            stream.seek(offset + start * row_bytes)
            data = stream.read((stop - start) * row_bytes)
            return np.frombuffer(data, dtype).reshape(stop - start, *shape[1:])
        if not spilled:  # a row is spread over the whole stream, which may not seek well
            spilled.append(resources.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
            stream.seek(offset)
            shutil.copyfileobj(stream, spilled[0])
        columns = np.empty((math.prod(shape[1:]), stop - start), dtype)
        for index, column in enumerate(columns):
            spilled[0].seek((index * shape[0] + start) * dtype.itemsize)
            column[:] = np.frombuffer(spilled[0].read(column.nbytes), dtype)
        return columns.reshape(*shape[:0:-1], stop - start).T

    return LazyArray(shape, dtype, rows)


def open_array(path: Path, resources: ExitStack) -> LazyArray:
    return lazy(resources.enter_context(path.open("rb")), path.stat().st_size, path.name, resources)


def read(path: Path, resources: ExitStack) -> Contents:
    """Beside `run_traces.npy`, `run_plaintext.npy` is the array `plaintext`."""
    arrays = {"traces": open_array(path, resources)}
    prefix, found, suffix = path.name.rpartition("traces")
    for sibling in sorted(path.parent.iterdir()) if found else ():
        if sibling != path and sibling.name.startswith(prefix) and sibling.name.endswith(suffix):
            with suppress(InputError, OSError):  # it may have nothing to do with these traces
                arrays[sibling.name[len(prefix) : -len(suffix)]] = open_array(sibling, resources)
    return Contents(arrays)
