"""HDF5: masklab's own files, eShard's .ets, and ASCAD's layout."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.traces import header, writer
from masklab.traces.base import Info, TraceSet
from masklab.traces.formats.base import Contents, LazyArray

SUFFIXES = (".h5", ".hdf5", ".ets")
MAGIC = b"\x89HDF"
MAPPED_BYTES = 1 << 20


def open_file(path: Path) -> h5py.File:
    try:
        # Unlocked, so that a capture can be read while it runs.
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        if "truncated" in str(error):
            raise InputError(
                "it is truncated: shorter than its header says. Copy it again."
            ) from None
        if "signature" in str(error):
            raise InputError("it is not an HDF5 file. Check that it is the right one.") from None
        if "locking" in str(error):  # this process has it open already, and must do so alike
            return h5py.File(path, "r")
        raise


def _mapped(dataset: h5py.Dataset, raw: IO[bytes]) -> LazyArray | None:
    """Contiguous traces straight from the page cache. Each batch is mapped on its own, so that
    resident memory does not grow."""
    offset = dataset.id.get_offset()
    is_plain = (
        dataset.ndim == 2
        and dataset.dtype.kind in "iuf"
        and dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype)
    )
    if (
        offset is None
        or not is_plain
        or dataset.nbytes < MAPPED_BYTES
        or dataset.file.userblock_size
    ):
        return None
    shape, dtype = dataset.shape, dataset.dtype

    def rows(start: int, stop: int) -> NDArray[Any]:
        if start == stop:
            return np.empty((0, shape[1]), dtype)
        at = offset + start * shape[1] * dtype.itemsize
        return np.asarray(np.memmap(raw, dtype, "c", at, (stop - start, shape[1])))

    return LazyArray(shape, dtype, rows, is_mapped=True)


def _lazy(dataset: h5py.Dataset, field: str | None) -> LazyArray:
    dtype = dataset.dtype[field] if field else dataset.dtype
    source = dataset.fields(field) if field else dataset
    return LazyArray(
        dataset.shape + dtype.shape, dtype.base, lambda start, stop: source[start:stop]
    )


def read(path: Path, resources: ExitStack) -> Contents:
    file = resources.enter_context(open_file(path))
    if "statistics" in file and "traces" not in file:
        raise InputError(
            "it holds statistics and no traces. Only `tvla` and `report` take it, alone."
        )
    arrays, raw = {}, resources.enter_context(path.open("rb"))

    def collect(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape:
            for field in item.dtype.names or [None]:
                arrays[f"{name}/{field}" if field else name] = _mapped(item, raw) or _lazy(
                    item, field
                )

    file.visititems(collect)
    valid = file.attrs.get("valid_traces")
    return Contents(arrays, header.read(file), None if valid is None else int(valid))


def write(path: Path, traces: TraceSet, info: Info, room: int = 0) -> None:
    writer.create(path, info, traces.read(0, 0), room or len(traces))
    with closing(writer.Appender(path)) as appender:
        for batch in traces.batches():
            appender.append(batch, info.retries)
