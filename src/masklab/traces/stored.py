"""A trace file of any format as a trace set, with its arrays in the types of our own."""

import errno
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.errors import BenchError, InputError
from masklab.files import read_failure
from masklab.traces import formats
from masklab.traces.base import Batch, Info, TraceSet
from masklab.traces.formats.base import LazyArray
from masklab.traces.locating import Locations as Locations
from masklab.traces.locating import Locator

#: What the libraries raise on bytes that make no sense.
_DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    OverflowError,
    RuntimeError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)
#: The machine failed, and the file may be sound.
_MACHINE_FAULTS = (errno.EIO, errno.ESTALE, errno.ENOMEM, errno.EMFILE, errno.ENFILE)


def _is_the_systems(error: Exception) -> bool:
    # An invalid argument is a seek to where a damaged header points.
    return getattr(error, "errno", None) not in (None, 0, errno.EINVAL)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever goes wrong in reading a file into an error that names it and the cause."""
    try:
        yield
    except (InputError, BenchError) as error:
        if str(error).startswith(f"Cannot read {path}: "):
            raise
        raise type(error)(f"Cannot read {path}: {error}") from None
    except _DAMAGE as error:
        if isinstance(error, OSError) and _is_the_systems(error):
            kind = BenchError if error.errno in _MACHINE_FAULTS else InputError
            raise kind(f"Cannot read {error.filename or path}: {read_failure(error)}") from None
        raise InputError(f"Cannot read {path}: it is damaged ({error}). Copy it again.") from None


def unfinished(name: str, count: int, planned: int) -> list[str]:
    return [f"{name} has {count:,} of its {planned:,} planned traces."] if count < planned else []


class StoredTraces(TraceSet):
    def __init__(self, path: Path, locations: Locations | None = None) -> None:
        self.path, self.name = path, path.name
        with reading(path), ExitStack() as self._resources:
            contents = formats.for_reading(path).read(path, self._resources)
            found = Locator(path, contents, locations or Locations.parse({}), self._resources)
            self._found, self._places, self._notes = found.arrays, found.places, found.notes
            shape, dtype = self._found["traces"].shape, self._found["traces"].dtype
            if len(shape) != 2 or not shape[1]:
                raise InputError(
                    f"its traces are {dtype} shaped {shape}, not traces × samples of real numbers."
                )
            self._count = shape[0] if contents.valid_traces is None else contents.valid_traces
            if not 0 <= self._count <= shape[0]:
                raise InputError(f"it claims {self._count} valid traces and has {shape[0]} rows.")
            self.samples, self.arrays = shape[1], frozenset(self._found)
            self.info = contents.info
            if "traces" in found.crops:
                self.info = _cropped(self.info, found.crops["traces"], self.samples)
            for name in self.arrays - {"traces"}:
                self._found[name] = self._one_row_each(name, self._found[name], shape[0])
            self._found["traces"].rows(0, 0)
            self._resources = self._resources.pop_all()

    def _one_row_each(self, name: str, array: LazyArray, rows: int) -> LazyArray:
        if name == "key" and (len(array.shape) == 1 or array.shape[0] == 1):
            if array.unwritten:
                raise InputError(f"'{self._places[name]}' was never written.")
            key = array.rows(0, array.shape[0]).ravel()
            return LazyArray((rows, len(key)), key.dtype, lambda a, b: np.tile(key, (b - a, 1)))
        if not self._count <= array.shape[0] <= rows:
            raise InputError(
                f"it has {self._count} traces and {array.shape[0]} rows of {name}, in "
                f"'{self._places[name]}'. Save one row for each trace."
            )
        return array

    def __len__(self) -> int:
        return self._count

    @property
    def _batch_traces(self) -> int:
        traces = self._found["traces"]
        return super()._batch_traces * (4 if traces.is_mapped and traces.dtype == np.int16 else 1)

    def _read(self, start: int, stop: int) -> Batch:
        with reading(self.path):
            self._require_written(start, stop)
            arrays = {name: self._rows(name, start, stop) for name in self._found}
            return Batch(**{name: _normal(name, array, start) for name, array in arrays.items()})

    def _rows(self, name: str, start: int, stop: int) -> NDArray[Any]:
        try:
            return self._found[name].rows(start, stop)
        except _DAMAGE as error:
            if isinstance(error, InputError | BenchError) or _is_the_systems(error):
                raise
            raise InputError(
                f"'{self._places[name]}' is damaged within rows {start}:{stop} ({error}). "
                "Copy the file again."
            ) from None

    def _require_written(self, start: int, stop: int) -> None:
        for name, array in self._found.items():
            if gap := array.first_gap(start, stop):
                remedy = f"Leave them out with --exclude {gap.start}:{gap.stop}, or copy"
                raise InputError(
                    f"rows {gap.start}:{gap.stop} of '{self._places[name]}' were never written, "
                    f"and are not zeros. {remedy if len(gap) < len(self) else 'Copy'} the file "
                    "again once its writer has finished."
                )

    def warnings(self) -> list[str]:
        return self._notes + unfinished(self.name, self._count, self._found["traces"].shape[0])

    def _array_notes(self) -> list[str]:
        return self._notes

    def close(self) -> None:
        self._resources.close()


def _cropped(info: Info, start: int, samples: int) -> Info:
    """The info of `samples` samples from `start` on. A region that is cut keeps what is left."""
    stop = start + samples
    spans = {
        name: (max(first, start) - start, min(end, stop) - start)
        for name, (first, end) in info.regions.items()
        if max(first, start) < min(end, stop) or start <= first == end <= stop
    }
    # A sample goes by the shortest region that holds it. One that is cut down to the span of a
    # region within it is dropped, or the two could no longer be told apart.
    lengths = {name: end - first for name, (first, end) in info.regions.items()}
    shortest = {spans[name]: lengths[name] for name in sorted(spans, key=lambda n: -lengths[n])}
    regions = {name: span for name, span in spans.items() if lengths[name] == shortest[span]}
    windows = (0, *(first - start for first in info.windows if start < first < stop))
    # The crop counts the capture's samples, also in a file that was cropped before.
    earlier = info._capture.first_sample
    settings = info.settings | {"crop": [earlier + start, earlier + stop]}
    return replace(info, regions=regions, windows=windows, settings=settings, resumable=False)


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
    if not valid.all():
        row = int(valid.all(axis=1).argmin())
        raise InputError(
            f"trace {first_index + row} has {name} {array[row].squeeze()}. It must be {allowed}."
        )
    as_bytes = array.astype(np.int16).astype(np.uint8)
    return as_bytes[:, 0] if name == "group" else as_bytes
