"""Temporary files, for arrays that their format cannot give a range of rows at a time."""

import errno
import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from masklab.errors import BenchError, InputError, size_text
from masklab.traces.formats.base import LazyArray

PIECE_BYTES = 32 << 20
_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.ENOENT)


@contextmanager
def writing(what: str, size: int | None = None) -> Iterator[None]:
    """Explains a failure to write a temporary file. `what` starts the sentence."""
    try:
        yield
    except OSError as error:
        if error.errno not in _CANNOT_WRITE:
            raise
        raise BenchError(
            f"{what} is read by way of a temporary file{f' of {size_text(size)}' if size else ''} "
            f"in {tempfile.tempdir or 'TMPDIR'}: {error.strerror}. Make room there, or name "
            "another folder in TMPDIR."
        ) from None


def new_file(resources: ExitStack) -> IO[bytes]:
    return resources.enter_context(tempfile.TemporaryFile(buffering=0))


def append(file: IO[bytes], array: NDArray[Any]) -> None:
    pending = memoryview(array.tobytes())
    while pending:
        pending = pending[file.write(pending) :]


def stored_rows(file: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[Any]) -> LazyArray:
    width = math.prod(shape[1:])

    def rows(start: int, stop: int) -> NDArray[Any]:
        file.seek(start * width * dtype.itemsize)
        return np.fromfile(file, dtype, (stop - start) * width).reshape(stop - start, *shape[1:])

    return LazyArray(shape, dtype, rows)


def transposed(array: LazyArray, name: str, resources: ExitStack) -> LazyArray:
    if array.transpose:
        return array.transpose
    (height, width), dtype = array.shape, array.dtype
    step = max(PIECE_BYTES // max(width * dtype.itemsize, 1), 1)
    bands = [(top, min(top + step, height)) for top in range(0, height, step)]

    @cache
    def copy() -> IO[bytes]:
        """Band after band of the array's rows, each transposed."""
        if gap := array.first_gap(0, height):
            raise InputError(f"rows {gap.start}:{gap.stop} of '{name}' were never written.")
        with writing(f"The transpose of '{name}'", height * width * dtype.itemsize):
            file = new_file(resources)
            for band in bands:
                append(file, array.rows(*band).T)
        return file

    def rows(start: int, stop: int) -> NDArray[Any]:
        found = np.empty((stop - start, height), dtype)
        for top, bottom in bands if start < stop else ():
            copy().seek((top * width + start * (bottom - top)) * dtype.itemsize)
            piece = np.fromfile(copy(), dtype, (stop - start) * (bottom - top))
            found[:, top:bottom] = piece.reshape(stop - start, -1)
        return found

    return LazyArray((width, height), dtype, rows, transpose=array)
