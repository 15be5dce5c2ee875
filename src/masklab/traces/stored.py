"""A trace file of any format, with its arrays found by their usual names or by options."""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from masklab.errors import InputError, nearest
from masklab.traces import formats
from masklab.traces.base import ARRAYS, Batch, TraceSet
from masklab.traces.formats import npy
from masklab.traces.formats.base import LazyArray
from masklab.validation import Options

#: In lower case, without underscores and without a plural s.
USUAL_NAMES = {
    "traces": ("trace", "sample", "wave"),
    "plaintext": ("plaintext", "textin", "input", "plain", "pt"),
    "ciphertext": ("ciphertext", "textout", "output", "cipher", "ct"),
    "key": ("key", "keylist"),
    "nonce": ("nonce",),
    "ad": ("ad",),
    "masks": (),
    "group": ("group", "tvlasetindex"),
    "timestamp": ("timestamp",),
}
_WHERE = "An array's name, a .npy file, or either with columns as in data[0:16]."


class Locations(Options):
    traces_at: str | None = Field(None, description=f"Where the traces lie. {_WHERE}")
    plaintext_at: str | None = Field(None, description="Where the plaintexts lie.")
    ciphertext_at: str | None = Field(None, description="Where the ciphertexts lie.")
    key_at: str | None = Field(None, description="Where the key lies.")
    group_at: str | None = Field(None, description="Where the group labels, 0 and 1, lie.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever a damaged file provokes into an error that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(
            f"Cannot read {error.filename or path}: {error.strerror}. Check the path."
        ) from None
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        RuntimeError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"Cannot read {path}: it is damaged ({error}). Copy it again.") from None


def unfinished(name: str, count: int, planned: int) -> list[str]:
    return [f"{name} has {count:,} of its {planned:,} planned traces."] if count < planned else []


class StoredTraces(TraceSet):
    def __init__(self, path: Path, locations: Locations | None = None) -> None:
        self.path, self.name = path, path.name
        with reading(path), ExitStack() as self._resources:
            contents = formats.for_reading(path).read(path, self._resources)
            self.info, self._available = contents.info, contents.arrays
            self._found = self._locate(locations or Locations.parse({}))
            shape, dtype = self._found["traces"].shape, self._found["traces"].dtype
            if (
                len(shape) != 2
                or not shape[1]
                or (dtype.kind not in "biuf" and not dtype.hasobject)
            ):
                raise InputError(
                    f"its traces are {dtype} shaped {shape}, not traces × samples of real numbers."
                )
            self._count = shape[0] if contents.valid_traces is None else contents.valid_traces
            if not 0 <= self._count <= shape[0]:
                raise InputError(f"it claims {self._count} valid traces and has {shape[0]} rows.")
            self.samples, self.arrays = shape[1], frozenset(self._found)
            for name in self.arrays - {"traces"}:
                self._found[name] = self._one_row_each(name, self._found[name], shape[0])
            self._found["traces"].rows(0, 0)
            self._resources = self._resources.pop_all()

    def _locate(self, locations: Locations) -> dict[str, LazyArray]:
        given = {name: at for name in ARRAYS if (at := getattr(locations, f"{name}_at", None))}
        # ASCAD keeps two sets in a file; the attack set sorts first.
        traces_at = given.get("traces") or self._usual("traces", "")
        if traces_at is None:
            raise InputError(
                f"it has no array called traces. Name one with --traces-at. "
                f"It has: {', '.join(list(self._available)[:20]) or 'nothing'}."
            )
        if self.info.settings.get("profiling"):  # other tools mean other things by masks
            given["masks"] = "masks" if "masks" in self._available else "MASKS"
        folder = posixpath.dirname(traces_at) if traces_at in self._available else ""
        places = {name: given.get(name) or self._usual(name, folder) for name in ARRAYS}
        return {name: self._at(at) for name, at in (places | {"traces": traces_at}).items() if at}

    def _usual(self, array: str, folder: str) -> str | None:
        inside = [name for name in self._available if not folder or name.startswith(f"{folder}/")]
        for usual in USUAL_NAMES[array]:
            for name in sorted(inside, key=lambda name: (name.count("/"), name)):
                plain = posixpath.basename(name).lower().replace("_", "").removesuffix("s")
                if plain == usual and (
                    array == "traces" or self._available[name].dtype.kind in "biuf"
                ):
                    return name
        return None

    def _at(self, place: str) -> LazyArray:
        if part := re.fullmatch(r"(.+)\[\s*(\d*)\s*:\s*(\d*)\s*\]", place):
            whole, bounds = self._at(part[1]), [int(x) if x else None for x in part.groups()[1:]]
            if (
                len(whole.shape) != 2
                or not (bounds[0] or 0) < (bounds[1] or whole.shape[1]) <= whole.shape[1]
            ):
                raise InputError(f"{place} lies outside {part[1]}, which is shaped {whole.shape}.")
            return whole.columns(slice(*bounds))
        if place.lstrip("/") in self._available:
            return self._available[place.lstrip("/")]
        if place.lower().endswith(".npy"):
            beside = self.path.parent / place
            return npy.open_array(Path(place) if Path(place).exists() else beside, self._resources)
        raise InputError(f"it has no array '{place}'. {nearest(place, self._available)}")

    def _one_row_each(self, name: str, array: LazyArray, rows: int) -> LazyArray:
        if name == "key" and (len(array.shape) == 1 or array.shape[0] == 1):
            key = array.rows(0, array.shape[0]).ravel()
            return LazyArray((rows, len(key)), key.dtype, lambda a, b: np.tile(key, (b - a, 1)))
        if not self._count <= array.shape[0] <= rows:
            raise InputError(f"it has {self._count} traces and {array.shape[0]} rows of {name}.")
        return array

    def __len__(self) -> int:
        return self._count

    @property
    def _batch_traces(self) -> int:
        traces = self._found["traces"]
        return super()._batch_traces * (4 if traces.is_mapped and traces.dtype == np.int16 else 1)

    def _read(self, start: int, stop: int) -> Batch:
        with reading(self.path):
            arrays = {name: array.rows(start, stop) for name, array in self._found.items()}
            return Batch(**{name: _normal(name, array, start) for name, array in arrays.items()})

    def warnings(self) -> list[str]:
        return unfinished(self.name, self._count, self._found["traces"].shape[0])

    def close(self) -> None:
        self._resources.close()


def _normal(name: str, array: NDArray[Any], first_index: int) -> NDArray[Any]:
    """In the types and shapes of masklab's own format."""
    if name == "traces":
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    array = array.reshape(len(array), int(np.prod(array.shape[1:])))
    if array.dtype == np.uint8 and name not in ("group", "timestamp"):
        return array
    if name == "timestamp":
        return array[:, 0].astype(np.float64)
    if name == "group":
        valid, allowed = (
            ((array == 0) | (array == 1)) & (array.shape[1] == 1),
            "one label, 0 (fixed) or 1 (random)",
        )
    else:
        valid, allowed = (array >= -128) & (array < 256) & (array % 1 == 0), "bytes"
    for row in np.flatnonzero(~valid.all(axis=1))[:1]:
        raise InputError(
            f"trace {first_index + row} has {name} {array[row].squeeze()}. It must be {allowed}."
        )
    as_bytes = array.astype(np.int16).astype(np.uint8)
    return as_bytes[:, 0] if name == "group" else as_bytes
