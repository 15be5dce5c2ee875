"""A .zip: numpy's .npz, a Zarr store, or a project that ChipWhisperer exported."""

import shutil
import tempfile
import zipfile
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from masklab.errors import InputError, size_text
from masklab.traces.formats import chipwhisperer, npz, spill, zarr_store
from masklab.traces.formats.base import Contents

SUFFIXES = (*npz.SUFFIXES, ".zip")
MAGIC = b"PK"


def _unpacked(archive: zipfile.ZipFile, resources: ExitStack) -> Path:
    """Only the files that a project is read from."""
    suffixes = (".cwp", ".cfg", *(f"{name}.npy" for name in chipwhisperer.ARRAYS))
    members = [each for each in archive.infolist() if each.filename.endswith(suffixes)]
    size = sum(member.file_size for member in members)
    with spill.writing("An exported project", size):
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        if size > (free := shutil.disk_usage(folder).free):
            raise InputError(
                f"it unpacks to {size_text(size)}, and {folder.parent} has {size_text(free)} free. "
                "Make room there, or name another folder in TMPDIR."
            )
        for member in members:
            # Windows writes backslashes. `extract` keeps any name within the folder.
            member.filename = member.filename.replace("\\", "/")
            archive.extract(member, folder)
    return folder


def read(path: Path, resources: ExitStack) -> Contents:
    try:
        archive = resources.enter_context(zipfile.ZipFile(path))
    except zipfile.BadZipFile:
        raise InputError("it is truncated, or not an .npz archive. Copy it again.") from None
    names = [name for name in archive.namelist() if not PurePosixPath(name).name.startswith("._")]
    projects = [name for name in names if name.endswith(".cwp")]
    if projects[1:]:
        raise InputError(f"it holds {len(projects)} projects. Unpack it, and name one .cwp.")
    if projects:
        unpacked = _unpacked(archive, resources).rglob("*.cwp")
        project = next(each for each in unpacked if not each.name.startswith("._"))
        return chipwhisperer.read(project, resources)
    if zarr_store.claims(names):
        return zarr_store.read(path, resources)
    if not any(name.endswith(".npy") for name in names):
        raise InputError("it holds no project, Zarr store or .npy. Unpack it, and name its folder.")
    return npz.contents(archive, resources)
