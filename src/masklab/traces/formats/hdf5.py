"""HDF5: masklab's own files, and any others, such as eShard's and ASCAD's."""

import importlib
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.traces import header, writer
from masklab.traces.base import Info, TraceSet
from masklab.traces.formats.base import Contents, LazyArray, require_elf_size
from masklab.traces.formats.hdf5_storage import (
    Reader,
    Storage,
    doubt_about,
    is_stored_as_in_memory,
    open_unlocked,
    unwritten_rows,
)

SUFFIXES = (".h5", ".hdf5")
MAGIC = b"\x89HDF"
MAPPED_BYTES = 1 << 20


def open_file(path: Path) -> h5py.File:
    """For reading. Its `elf` and `statistics` are whole, and lie within the file's folder.

    Other arrays are checked by `read`, where one that is not wanted does no harm.
    """
    with ExitStack() as on_failure, ExitStack() as parts:
        file = on_failure.enter_context(open_unlocked(path))
        has_elf = "format_version" in file.attrs and "elf" in file
        has_sums = "statistics" in file and "traces" not in file
        names = [name for name, is_read in (("elf", has_elf), ("statistics", has_sums)) if is_read]
        storage = Storage(path, parts)
        for name, item in _walk(file, names, storage):
            if isinstance(item, InputError):
                raise InputError(f"'{name}' {item}")
            if name == "elf":
                _require_elf(item)
            try:
                storage.require_whole(item)
            except InputError as error:
                raise InputError(f"'{name}' {error}") from None
        on_failure.pop_all()
        return file


def _require_elf(item: h5py.Dataset) -> None:
    if item.dtype.hasobject:
        raise InputError("its elf is no array of bytes. Restore the file from a copy.")
    require_elf_size((item.size or 0) * item.dtype.itemsize)


def _walk(file: h5py.File, names: list[str], storage: Storage) -> Iterator[tuple[str, Any]]:
    """Each dataset at or below these names, or else the error that its link gives."""
    seen: set[h5py.Group] = set()
    stored: deque[tuple[h5py.Group, str, str]] = deque()
    # Links wait until last, so that a group with two names is listed under its own.
    links: deque[tuple[h5py.Group, str, str]] = deque()

    def enter(group: h5py.Group, members: list[str], prefix: str) -> None:
        for member in members:
            if isinstance(member, str):  # h5py gives bytes for a name that is no UTF-8
                is_stored = isinstance(group.get(member, getlink=True), h5py.HardLink)
                (stored if is_stored else links).append((group, member, prefix + member))

    enter(file, names, "")
    while stored or links:
        group, member, name = (stored or links).popleft()
        try:
            item = storage.follow(group, member)
        except InputError as error:
            item = error
        if isinstance(item, h5py.Dataset | InputError):
            yield name, item
        elif isinstance(item, h5py.Group) and item not in seen:
            seen.add(item)
            enter(item, list(item), f"{name}/")


def _mapped(dataset: h5py.Dataset, raw: IO[bytes]) -> LazyArray | None:
    """Contiguous traces straight from the page cache. Each batch is mapped on its own, so that
    resident memory does not grow."""
    offset = dataset.id.get_offset()
    is_plain = dataset.ndim == 2 and dataset.dtype.kind in "iuf" and is_stored_as_in_memory(dataset)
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


def _missing_filters(dataset: h5py.Dataset) -> list[str]:
    layout = dataset.id.get_create_plist()
    filters = [layout.get_filter(index) for index in range(layout.get_nfilters())]
    return [
        f"{number} {label.decode(errors='replace').partition(';')[0]}".strip()
        for number, _, _, label in filters
        if not h5py.h5z.filter_avail(number)
    ]


def _load_filters(dataset: h5py.Dataset) -> None:
    if _missing_filters(dataset):
        with suppress(ImportError):
            importlib.import_module("hdf5plugin")  # which registers its filters
    if missing := _missing_filters(dataset):
        raise InputError(
            f"'{dataset.name.lstrip('/')}' is compressed with the HDF5 filter "
            f"{', '.join(missing)}, which is not installed. `pip install hdf5plugin` has the "
            "common ones; name the folder of any other in HDF5_PLUGIN_PATH."
        )


def _lazy(dataset: h5py.Dataset, field: str | None, reader: Reader, storage: Storage) -> LazyArray:
    dtype = dataset.dtype[field] if field else dataset.dtype

    def rows(start: int, stop: int) -> NDArray[Any]:
        try:
            return reader(start, stop, field)
        except OSError:
            # Only now, since a writer may skip a filter that it lists.
            for part in storage.sources if dataset.is_virtual else [dataset]:
                _load_filters(part)
            return reader(start, stop, field)

    return LazyArray(dataset.shape + dtype.shape, dtype.base, rows)


def _arrays_of(
    name: str, dataset: h5py.Dataset, storage: Storage, raw: IO[bytes] | None
) -> dict[str, LazyArray]:
    """The dataset, or each of its fields, by what is added to its name."""
    try:
        if not dataset.shape:
            raise InputError("is a single value. Save it as an array of numbers.")
        reader, fields = storage.reader(dataset), dataset.dtype.names
    except InputError as error:
        return {"": LazyArray.unreadable(f"'{name}' {error}")}
    except TypeError as error:  # how h5py says that numpy has no such type
        return {"": LazyArray.unreadable(f"'{name}' has a type that cannot be read ({error}).")}
    if fields:
        arrays = {f"/{field}": _lazy(dataset, field, reader, storage) for field in fields}
    else:
        arrays = {"": (raw and _mapped(dataset, raw)) or _lazy(dataset, None, reader, storage)}
    doubt = doubt_about(dataset)
    traits: dict[str, Any] = {
        "unwritten": unwritten_rows(dataset),
        "doubt": doubt and f"'{name}' {doubt}",
    }
    return {ending: replace(array, **traits) for ending, array in arrays.items()}


def read(path: Path, resources: ExitStack) -> Contents:
    file = resources.enter_context(open_file(path))
    if "statistics" in file and "traces" not in file:
        raise InputError(
            "it holds statistics and no traces. Only `tvla` and `report` take it, alone."
        )
    info, valid = header.read(file), file.attrs.get("valid_traces")
    storage, raw = Storage(path, resources), resources.enter_context(path.open("rb"))
    arrays: dict[str, LazyArray] = {}
    by_dataset: dict[int, dict[str, LazyArray]] = {}
    for name, item in _walk(file, list(file), storage):
        if isinstance(item, InputError):
            arrays[name] = LazyArray.unreadable(f"'{name}' {item}")
            continue
        # Two names of one dataset give one array, and so are not taken for rivals.
        if (identity := hash(item)) not in by_dataset:
            by_dataset[identity] = _arrays_of(
                name, item, storage, raw if item.file == file else None
            )
        arrays |= {name + ending: array for ending, array in by_dataset[identity].items()}
    return Contents(arrays, info, None if valid is None else int(valid))


def write(path: Path, traces: TraceSet, info: Info, room: int = 0) -> None:
    writer.create(path, info, traces.read(0, 0), room or len(traces))
    with closing(writer.Appender(path)) as appender:
        for batch in traces.batches():
            appender.append(batch, info.retries)
