"""Where an HDF5 array's values really lie: in which other files, and whether they were written.

HDF5 follows a link, a virtual dataset or external storage to any file that the user may read, and
gives zeros for whatever it does not find. So each is checked here before HDF5 gets to follow it.
"""

import math
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import h5py

from masklab.errors import InputError
from masklab.files import lies_within, read_failure

#: As many links in a row as HDF5 itself follows.
MAX_LINKS = 16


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

    def require_same_working_folder(self) -> None:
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

    def _check(self, dataset: h5py.Dataset, depth: int = 0) -> None:
        """Of a dataset that HDF5 will open in its own way."""
        if dataset.is_virtual:
            self._check_sources(dataset, depth)
        elif dataset.external:
            self._check_raw_files(dataset)

    def readable(self, dataset: h5py.Dataset) -> h5py.Dataset:
        """The dataset, checked. Use only the one that is returned."""
        if dataset.external and not dataset.id.get_access_plist().get_efile_prefix():
            beside = Path(dataset.file.filename).absolute().parent
            if all((beside / name).is_file() for name, _, _ in dataset.external):
                # Left alone, HDF5 looks for raw files in the working folder only.
                access = h5py.h5p.create(h5py.h5p.DATASET_ACCESS)
                access.set_efile_prefix(os.fsencode(beside))
                file, name = dataset.file, dataset.name
                dataset.id.close()
                dataset = h5py.Dataset(h5py.h5d.open(file.id, name.encode(), access))
        self._check(dataset)
        return dataset

    def require_whole(self, dataset: h5py.Dataset, depth: int = 0) -> None:
        """Checks a dataset of which every row is needed."""
        self._check(dataset, depth)
        if unwritten_rows(dataset):
            raise InputError(
                f"needs all of {dataset.name} in {Path(dataset.file.filename).name}, of which some "
                "was never written. Restore that file from a copy."
            )

    def _is_inside(self, path: Path) -> bool:
        return any(lies_within(path, folder) for folder in self._folders)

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

    def _check_raw_files(self, dataset: h5py.Dataset) -> None:
        prefix = Path(os.fsdecode(dataset.id.get_access_plist().get_efile_prefix() or b""))
        needed = dataset.size * dataset.id.get_type().get_size()
        for name, offset, size in dataset.external:
            path, used = self._first_found(name, [prefix / name]), min(size, needed)
            if used and path.stat().st_size < offset + used:
                raise InputError(f"needs {path}, which is truncated. Copy it again.")
            needed -= used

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
