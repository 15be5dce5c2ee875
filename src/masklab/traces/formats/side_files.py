"""Files that hold one array of a set, such as its plaintexts, beside the traces."""

from contextlib import ExitStack
from pathlib import Path

from masklab.errors import InputError
from masklab.files import read_failure
from masklab.traces.formats import csv_table, npy
from masklab.traces.formats.base import LazyArray
from masklab.traces.roles import role_of

SUFFIXES = (*npy.SUFFIXES, *csv_table.SUFFIXES)


def open_array(path: Path, resources: ExitStack) -> LazyArray:
    if path.suffix.lower() in npy.SUFFIXES:
        return npy.open_array(path, resources)
    try:
        arrays = csv_table.read(path, resources).arrays
    except InputError as error:
        return LazyArray.unreadable(f"{path.name} cannot be read: {error}")
    except OSError as error:
        return LazyArray.unreadable(f"{path} cannot be opened: {read_failure(error)}")
    if len(arrays) > 1:
        return LazyArray.unreadable(
            f"{path.name} holds several arrays: {', '.join(arrays)}. Save each in a file of its "
            "own."
        )
    return next(iter(arrays.values()))


def beside(path: Path, resources: ExitStack) -> dict[str, LazyArray]:
    """Beside `run_traces.npy`, `run_plaintext.npy` is the array `plaintext`."""
    prefix, found, suffix = path.name.rpartition("traces")
    siblings = sorted(path.parent.iterdir()) if found else []
    return {
        name: open_array(sibling, resources)
        for sibling in siblings
        if sibling != path and sibling.name.startswith(prefix) and sibling.name.endswith(suffix)
        for name in [sibling.name[len(prefix) : len(sibling.name) - len(suffix)]]
        if path.suffix.lower() in npy.SUFFIXES or role_of(name) not in (None, "traces")
    }
