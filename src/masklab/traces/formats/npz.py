"""numpy's .npz, compressed or not, with the array names of masklab's own format."""

import math
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from masklab.errors import InputError
from masklab.traces import header
from masklab.traces.base import Info, TraceSet
from masklab.traces.formats import npy
from masklab.traces.formats.base import Contents, LazyArray, require_elf_size

SUFFIXES = (".npz",)
MAX_ATTRIBUTE_BYTES = 64 << 20
#: Among the flags of a zip's member.
_ENCRYPTED = 1


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, resources: ExitStack) -> LazyArray:
    name = member.filename
    if member.flag_bits & _ENCRYPTED:
        return LazyArray.unreadable(f"{name} is encrypted. Unpack it, and give the .npy files.")
    try:
        stream = resources.enter_context(archive.open(member))
    except RuntimeError as error:  # a method that zipfile, or this build of Python, lacks
        return LazyArray.unreadable(
            f"{name} is packed with zip method {member.compress_type}, which Python cannot unpack "
            f"({error}). Unpack it with another tool, and give the .npy files."
        )
    return npy.lazy(stream, member.file_size, name, resources)


def _attributes(arrays: dict[str, LazyArray]) -> dict[str, Any]:
    """The single values that stand for the attributes of our own HDF5 files."""
    known = {"format_version", *Info().summary()} if "format_version" in arrays else set()
    values = {}
    for name in arrays.keys() & {"valid_traces", *known}:
        array = arrays[name]
        if array.fault:
            raise InputError(array.fault)
        if array.dtype.itemsize > MAX_ATTRIBUTE_BYTES:
            raise InputError(f"its {name} is far too long. Restore the file from a copy.")
        if array.shape == (1,):
            values[name] = array.rows(0, 1)[0]
    return values


def contents(archive: zipfile.ZipFile, resources: ExitStack) -> Contents:
    arrays = {
        member.filename.removesuffix(".npy"): _member(archive, member, resources)
        for member in archive.infolist()
        if member.filename.endswith(".npy")
    }
    attributes, elf = _attributes(arrays), None
    if "format_version" in attributes and (stored := arrays.get("elf")):
        require_elf_size(math.prod(stored.shape) * stored.dtype.itemsize)
        elf = stored.rows(0, stored.shape[0]).tobytes()
    valid = attributes.get("valid_traces")
    return Contents(
        arrays, header.from_attributes(attributes, elf), None if valid is None else int(valid)
    )


def write(path: Path, traces: TraceSet, info: Info) -> None:
    extras = header.to_attributes(info) | (
        {"elf": np.frombuffer(info.elf, np.uint8)} if info.elf else {}
    )
    with zipfile.ZipFile(path, "w") as archive:
        # A zip takes one member at a time, so each array is a pass of its own.
        for name, example in traces.read(0, 1).arrays().items():
            layout = {
                "descr": example.dtype.str,
                "fortran_order": False,
                "shape": (len(traces), *example.shape[1:]),
            }
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy_format.write_array_header_1_0(member, layout)  # type: ignore[no-untyped-call]
                for batch in traces.batches():
                    member.write(getattr(batch, name).tobytes())
        for name, value in extras.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, value, allow_pickle=False)
