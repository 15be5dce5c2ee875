"""MATLAB's .mat files: version 5 to 7 through scipy, and 7.3, which is HDF5."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab import compute
from masklab.errors import InputError
from masklab.traces.formats import hdf5, spill
from masklab.traces.formats.base import Contents, LazyArray

SUFFIXES = (".mat",)
MAGIC = (b"MATLAB 5", b"MATLAB 7")
#: For each class of numbers that is not of 8 bytes.
_ITEM_BYTES = {"single": 4, "int32": 4, "uint32": 4, "int16": 2, "uint16": 2, "int8": 1, "uint8": 1}


def _flattened(prefix: str, value: NDArray[Any]) -> Iterator[tuple[str, LazyArray]]:
    """A struct's fields are named as the members of a folder."""
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _flattened(f"{prefix}/{field}", np.asarray(value[field].item()))
    else:
        yield prefix, LazyArray.of(value)


def _before_hdf5(path: Path) -> dict[str, LazyArray]:
    from scipy.io import matlab

    try:
        sizes = (
            np.prod(shape, dtype=float) * _ITEM_BYTES.get(kind, 8)
            for _, shape, kind in matlab.whosmat(path, appendmat=False)
        )
        compute.require_memory(
            int(sum(sizes)), "this version of .mat is read whole, and", "Save it with -v7.3."
        )
        variables = matlab.loadmat(path, appendmat=False)
    except matlab.MatReadError as error:
        raise InputError(f"it is no whole MATLAB file ({error}). Save it again.") from None
    return {
        name: array
        for variable, value in variables.items()
        if isinstance(value, np.ndarray) and not variable.startswith("__")
        for name, array in _flattened(variable, value)
    }


def read(path: Path, resources: ExitStack) -> Contents:
    with path.open("rb") as file:
        is_hdf5 = file.read(8) == b"MATLAB 7"
    if not is_hdf5:
        return Contents(_before_hdf5(path), may_be_transposed=True)
    stored = hdf5.read(path, resources)
    # MATLAB stores column by column, so HDF5 shows each of its matrices transposed.
    arrays = {
        name: spill.transposed(array, name, resources) if len(array.shape) == 2 else array
        for name, array in stored.arrays.items()
        if not name.startswith("#")
    }
    return replace(stored, arrays=arrays, may_be_transposed=True)
