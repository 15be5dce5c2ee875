"""numpy's .npz, compressed or not, with the array names of masklab's own format."""

import zipfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.lib import format as npy_format

from masklab.errors import InputError
from masklab.traces import header
from masklab.traces.base import Info, TraceSet
from masklab.traces.formats import npy
from masklab.traces.formats.base import Contents

SUFFIXES = (".npz",)
MAGIC = b"PK"


def read(path: Path, resources: ExitStack) -> Contents:
    try:
        archive = resources.enter_context(zipfile.ZipFile(path))
    except zipfile.BadZipFile:
        raise InputError("it is truncated, or not an .npz archive. Copy it again.") from None
    arrays = {
        member.filename.removesuffix(".npy"): npy.lazy(
            resources.enter_context(archive.open(member)),
            member.file_size,
            member.filename,
            resources,
        )
        for member in archive.infolist()
        if member.filename.endswith(".npy")
    }
    single = [name for name, a in arrays.items() if a.shape == (1,) and not a.dtype.hasobject]
    attributes = {name: arrays[name].rows(0, 1)[0] for name in single}
    elf = arrays["elf"].rows(0, arrays["elf"].shape[0]).tobytes() if "elf" in arrays else None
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
