"""Where an HDF5 array's values really lie: in which other files, and whether they were written.

HDF5 follows a link, a virtual dataset or external storage to any file that the user may read, and
gives zeros for whatever it does not find. So each is checked here before HDF5 gets to follow it.
"""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.files import lies_within, read_failure

#: As many links in a row as HDF5 itself follows.
MAX_LINKS = 16
#: Reads a range of a dataset's rows, or of one field of them.
Reader = Callable[[int, int, str | None], NDArray[Any]]


class Extent(NamedTuple):
    """A stretch of a raw file."""

    path: Path
    offset: int
    size: int


class Storage:
    """Opens the objects of one set, and refuses those that reach outside its folder.

    The errors of its checks are phrases that follow the name of the object.
    """

    def __init__(self, path: Path, resources: ExitStack) -> None:
        # A set that is reached by a symbolic link has its parts beside the link or the file.
        self._folders = path.absolute().parent, path.resolve().parent
        self._resources = resources
        self._parts: dict[Path, h5py.File] = {}
        #: The datasets that virtual ones are made of, once they are checked.
        self.sources: set[h5py.Dataset] = set()
        #: Set once a part is found by way of the working folder.
        self._working_folder: Path | None = None

    def _require_same_working_folder(self) -> None:
        """HDF5 looks for a part only when it reads, and would by then find another, or none."""
        if self._working_folder and self._working_folder != Path.cwd():
            raise InputError(
                f"it names its parts from {self._working_folder}, which is no longer the working "
                "folder. Change back to it while the set is read."
            )

    def follow(self, group: h5py.Group, path: str) -> Any:
        """As `group[path]`, one link at a time."""
        item, links, pending = group, 0, _steps(path)
        while pending:
            step = pending.pop(0)
            if step == "/":
                item = item.file["/"]
                continue
            link = item.get(step, getlink=True) if isinstance(item, h5py.Group) else None
            if link is None:
                raise InputError(
                    f"leads to '{step}', which {Path(item.file.filename).name} lacks. "
                    "Restore that file from a copy."
                )
            if isinstance(link, h5py.HardLink):
                item = item[step]
                continue
            if (links := links + 1) > MAX_LINKS:
                raise InputError("is a link that leads in a circle. Point it at an array.")
            if isinstance(link, h5py.ExternalLink):
                item = self._part(link.filename, item.file, "HDF5_EXT_PREFIX")
            pending = _steps(link.path) + pending
        return item

    def reader(self, dataset: h5py.Dataset) -> Reader:
        """Checks a dataset, and returns the function that reads it."""
        if dataset.external and is_stored_as_in_memory(dataset):
            # HDF5 would look for raw files in the working folder only, and not beside the set.
            beside = Path(dataset.file.filename).absolute().parent
            return partial(_raw_rows, dataset, self._extents(dataset, beside))
        self._check(dataset, depth=0)

        def rows(start: int, stop: int, field: str | None) -> NDArray[Any]:
            self._require_same_working_folder()
            return (dataset.fields(field) if field else dataset)[start:stop]

        return rows

    def _check(self, dataset: h5py.Dataset, depth: int) -> None:
        """Check a dataset that HDF5 will read in its own way."""
        if dataset.is_virtual:
            self._check_sources(dataset, depth)
        elif dataset.external:
            self._extents(dataset)

    def require_whole(self, dataset: h5py.Dataset, depth: int = 0) -> None:
        """Checks a dataset of which every row is needed."""
        self._check(dataset, depth)
        if doubt := doubt_about(dataset):
            raise InputError(doubt)
        if unwritten_rows(dataset):
            raise InputError(
                f"needs all of {dataset.name} in {Path(dataset.file.filename).name}, of which some "
                "was never written. Restore that file from a copy."
            )

    def _is_inside(self, path: Path) -> bool:
        return any(lies_within(path, folder) for folder in self._folders)

    def _is_hidden(self, path: Path) -> bool:
        """A set that lies in a home folder has keys and passwords beside it, under such names."""
        real, folders = path.resolve(), [folder.resolve() for folder in self._folders]
        return all(
            any(name.startswith(".") for name in real.relative_to(folder).parts)
            for folder in folders
            if real.is_relative_to(folder)
        )

    def _first_found(self, name: str, places: list[Path]) -> Path:
        """The file that HDF5 takes, if it tries these places in turn."""
        found = next((place for place in places if os.path.exists(place)), None)  # noqa: PTH110
        if found is None:
            raise InputError(
                f"needs the file {name}, which is missing. Copy it to {self._folders[0]}."
            )
        if not self._is_inside(found):
            raise InputError(
                f"leads to {os.path.realpath(found)}, outside the set's folder, and masklab reads "
                f"nothing there. If it belongs to the set, move it to {self._folders[0]} and "
                "refer to it by its bare name."
            )
        if not found.is_file():
            raise InputError(f"needs {found}, which is no plain file. Copy the set again.")
        if not found.is_absolute():
            self._working_folder = Path.cwd()
        return found.absolute()

    def _part(self, name: str, holder: h5py.File, prefix_variable: str) -> h5py.File:
        """The HDF5 file that `holder` names, looked for in the order that HDF5 documents."""
        named, holder_path = Path(name), Path(holder.filename).absolute()
        relative = Path(named.name) if named.is_absolute() else named
        setting = os.environ.get(prefix_variable, "")
        prefixes = [prefix for prefix in setting.split(os.pathsep) if prefix]
        if setting.startswith("${ORIGIN}"):
            prefixes.append(setting.replace("${ORIGIN}", str(holder_path.parent), 1))
        folders = [*map(Path, prefixes), holder_path.parent, Path(), holder_path.resolve().parent]
        places = [folder / relative for folder in folders]
        path = self._first_found(name, [named, *places] if named.is_absolute() else places)
        if path not in self._parts:
            try:
                self._parts[path] = self._resources.enter_context(open_unlocked(path))
            except InputError as error:
                raise InputError(f"needs {path}, but {error}") from None
            except OSError as error:
                cause = read_failure(error) if error.errno else f"{error}. Copy it again."
                raise InputError(f"needs {path}, which cannot be read: {cause}") from None
        return self._parts[path]

    def _extents(self, dataset: h5py.Dataset, *first_folders: Path) -> list[Extent]:
        """Where a dataset with external storage lies: in those folders, or where HDF5 looks."""
        prefix = Path(os.fsdecode(dataset.id.get_access_plist().get_efile_prefix() or b""))
        needed = dataset.size * dataset.id.get_type().get_size()
        extents = []
        for name, offset, size in dataset.external:
            places = [folder / name for folder in (*first_folders, prefix)]
            path, used = self._first_found(name, places), min(size, needed)
            if self._is_hidden(path):
                raise InputError(
                    f"is the bytes of the hidden file {path}, and masklab reads no such file. If "
                    "it belongs to the set, give it a name without a leading dot."
                )
            if used and path.stat().st_size < offset + used:
                raise InputError(f"needs {path}, which is truncated. Copy it again.")
            extents.append(Extent(path, offset, used))
            needed -= used
        return extents

    def _check_sources(self, dataset: h5py.Dataset, depth: int) -> None:
        if depth > MAX_LINKS:
            raise InputError("is a virtual dataset made of itself. Point it at stored arrays.")
        layout, covered = dataset.id.get_create_plist(), 0
        for index in range(layout.get_virtual_count()):
            names = layout.get_virtual_filename(index), layout.get_virtual_dsetname(index)
            if any("%" in name.replace("%%", "") for name in names):
                raise InputError(
                    "names its parts by a pattern, so that a missing one cannot be noticed. "
                    "Give masklab the parts themselves, which it joins."
                )
            file_name, source_name = (name.replace("%%", "%") for name in names)
            file = dataset.file
            if file_name != ".":
                file = self._part(file_name, file, "HDF5_VDS_PREFIX")
            source = self.follow(file, source_name)
            if not isinstance(source, h5py.Dataset):
                raise InputError(f"needs {source_name} in {file_name}, which is no array.")
            if source not in self.sources:
                self.require_whole(source, depth + 1)
                self.sources.add(source)
            covered += _values_given(layout, index, source)
        if covered < dataset.size:
            raise InputError(
                f"is a virtual dataset whose parts hold only {covered:,} of its {dataset.size:,} "
                "values. Complete it, or give masklab the parts themselves, which it joins."
            )


def is_stored_as_in_memory(dataset: h5py.Dataset) -> bool:
    dtype = dataset.dtype
    return not dtype.hasobject and dataset.id.get_type() == h5py.h5t.py_create(dtype)


def _raw_rows(
    dataset: h5py.Dataset, extents: list[Extent], start: int, stop: int, field: str | None
) -> NDArray[Any]:
    row_bytes = dataset.dtype.itemsize * math.prod(dataset.shape[1:])
    first, end, pieces = start * row_bytes, stop * row_bytes, [np.empty(0, np.uint8)]
    for path, offset, size in extents:
        if (low := max(first, 0)) < (high := min(end, size)):
            pieces.append(np.fromfile(path, np.uint8, high - low, offset=offset + low))
        first, end = first - size, end - size
    shape = (stop - start, *dataset.shape[1:])
    rows: NDArray[Any] = np.ndarray(shape, dataset.dtype, np.concatenate(pieces))
    return np.ascontiguousarray(rows[field]) if field else rows


def _steps(path: str) -> list[str]:
    names = [name for name in path.split("/") if name not in ("", ".")]
    return ["/", *names] if path.startswith("/") else names


def _values_given(layout: Any, index: int, source: h5py.Dataset) -> int:
    """How many values one of a virtual dataset's mappings fills."""
    place = layout.get_virtual_vspace(index)
    if place.get_select_type() == h5py.h5s.SEL_HYPERSLABS and place.is_regular_hyperslab():
        _, _, count, block = place.get_regular_hyperslab()
        if h5py.h5s.UNLIMITED in (*count, *block):  # it grows with its source
            return source.size
    taken = layout.get_virtual_srcspace(index)
    if taken.get_select_type() == h5py.h5s.SEL_HYPERSLABS:
        last = taken.get_select_bounds()[1]
        if any(at >= length for at, length in zip(last, source.shape, strict=False)):
            return 0
    return min(place.get_select_npoints(), source.size)


def open_unlocked(path: Path) -> h5py.File:
    """Without a lock, so that a capture can be read while it runs."""
    try:
        # By its whole path, since its parts are looked for beside it.
        return h5py.File(path.absolute(), "r", locking=False)
    except OSError as error:
        if error.errno:  # the system's, whose text may hold any word as part of the file's name
            raise
        if "truncated" in str(error):
            raise InputError(
                "it is truncated: shorter than its header says. Copy it again."
            ) from None
        if "signature" in str(error):
            raise InputError("it is not an HDF5 file. Check that it is the right one.") from None
        if "locking" in str(error):  # this process has it open already, and must do so alike
            return h5py.File(path.absolute(), "r")
        if "already open for write" in str(error):
            raise InputError(
                "its writer has not closed it. Let that finish, or if it crashed, run "
                f"`h5clear -s {path}`."
            ) from None
        raise


def doubt_about(dataset: h5py.Dataset) -> str | None:
    """External storage makes an array of any file at all. One that came with the set is named
    from beside it; one that is named in full may just happen to lie in the same folder."""
    for name, _, _ in dataset.external or ():
        if Path(name).is_absolute():
            return (
                f"is the raw bytes of {name}, which it names by its whole path. Check that this "
                "file belongs to the set."
            )
    return None


def unwritten_rows(dataset: h5py.Dataset) -> tuple[range, ...]:
    """Those for which HDF5 has no storage, and would make up its fill value."""
    if dataset.is_virtual or dataset.external or not dataset.size:
        return ()
    if dataset.chunks is None:
        is_allocated = dataset.id.get_storage_size() > 0
        return () if is_allocated else (range(dataset.shape[0] if dataset.shape else 1),)
    grid = [-(-size // chunk) for size, chunk in zip(dataset.shape, dataset.chunks, strict=True)]
    if dataset.id.get_num_chunks() >= math.prod(grid):
        return ()
    chunks_by_first_row: Counter[int] = Counter()
    dataset.id.chunk_iter(lambda chunk: chunks_by_first_row.update(chunk.chunk_offset[:1]))
    full = sorted(row for row, count in chunks_by_first_row.items() if count == math.prod(grid[1:]))
    return tuple(_gaps(full, dataset.chunks[0], dataset.shape[0]))


def _gaps(starts: list[int], length: int, total: int) -> Iterator[range]:
    """What the stretches of one length at `starts` leave of `total` rows."""
    reached = 0
    for start in [*starts, total]:
        if reached < start:
            yield range(reached, start)
        reached = start + length
