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
from masklab.traces.axis import Axis
from masklab.traces.base import Batch, TraceSet
from masklab.traces.formats.base import LazyArray
from masklab.traces.formats.csv_layout import is_number
from masklab.traces.given import ARRAYS_NAME, Arrays, contents_of
from masklab.traces.locating import Locations as Locations
from masklab.traces.locating import Locator, Preferences
from masklab.traces.numbering import moved

#: The group of a trace whose label is neither of the two that were asked for.
NEITHER = 2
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
    def __init__(
        self,
        source: Path | Arrays,
        locations: Locations | None = None,
        preferences: Preferences | None = None,
    ) -> None:
        path = source if isinstance(source, Path) else Path(ARRAYS_NAME)
        self.path, self.name = path, path.name or path.absolute().name
        locations = locations or Locations.parse({})
        self._labels = locations.labels
        self._other_axis = "rows" if locations.traces_in == "columns" else "columns"
        with reading(path), ExitStack() as self._resources:
            if isinstance(source, Path):
                contents = formats.read(source, self._resources)
            else:
                contents = contents_of(source)
            found = Locator(
                path, contents, locations, preferences or Preferences(), self._resources
            )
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
                # This crop is part of reading, so its first sample is number 0.
                self.info = replace(
                    moved(self.info, found.crops["traces"], 1, self.samples), _axis=Axis()
                )
            if contents.may_be_transposed and not locations.traces_in:
                self._note_open_axes()
            for name in self.arrays - {"traces"}:
                self._found[name] = self._one_row_each(name, self._found[name], shape[0])
            self._found["traces"].rows(0, 0)
            self._resources = self._resources.pop_all()

    def _note_open_axes(self) -> None:
        """Only an array with a row for each trace shows which axis they are on."""
        counts = {array.shape[0] for name, array in self._found.items() if name != "traces"}
        if self._count == self.samples or self._count not in counts:
            self._notes.append(
                f"{self.name} was read as {self._count:,} traces of {self.samples:,} samples, and "
                "nothing in it says so. Give --traces-in rows, or else --traces-in columns."
            )

    def _one_row_each(self, name: str, array: LazyArray, rows: int) -> LazyArray:
        if name == "key" and (len(array.shape) == 1 or array.shape[0] == 1):
            if array.unwritten:
                raise InputError(f"'{self._places[name]}' was never written.")
            key = array.rows(0, array.shape[0]).ravel()
            return LazyArray((rows, len(key)), key.dtype, lambda a, b: np.tile(key, (b - a, 1)))
        if not self._count <= array.shape[0] <= rows:
            remedy = "Save one row for each trace."
            if self.samples in array.shape[:2]:
                remedy += (
                    f" If there are {self.samples} traces, give --traces-in {self._other_axis}."
                )
            raise InputError(
                f"it has {self._count} traces and {array.shape[0]} rows of {name}, in "
                f"'{self._places[name]}'. {remedy}"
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
            return Batch(
                **{
                    name: _normal(name, array, start, self._labels)
                    for name, array in arrays.items()
                }
            )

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


def _groups(array: NDArray[Any], labels: list[str] | None, first_index: int) -> NDArray[np.uint8]:
    """0 or 1. Where the two `labels` are given, any other gives `NEITHER`."""
    is_text = array.dtype.kind in "SU"
    wanted: list[Any] = labels or (["fixed", "random"] if is_text else ["0", "1"])
    if is_text:
        array, wanted = np.char.lower(array.astype(str)), [label.lower() for label in wanted]
    elif not all(map(is_number, wanted)):
        raise InputError(f"its labels are numbers, and --groups {','.join(wanted)} are not.")
    else:
        wanted = list(map(float, wanted))
    groups = np.select([array == wanted[0], array == wanted[1]], [0, 1], NEITHER)
    is_wrong = (array.shape[1] != 1) | ((groups == NEITHER).any(axis=1) & (labels is None))
    if is_wrong.any():
        row = int(is_wrong.argmax())
        raise InputError(
            f"trace {first_index + row} has group {array[row].squeeze()}. It must be one label, 0 "
            "(fixed) or 1 (random). Name any other two with --groups, as in --groups 1,2."
        )
    return groups[:, 0].astype(np.uint8)


def _normal(
    name: str, array: NDArray[Any], first_index: int, labels: list[str] | None
) -> NDArray[Any]:
    """In the types and shapes of masklab's own format."""
    if name == "traces":
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    array = array.reshape(len(array), int(np.prod(array.shape[1:])))
    if array.dtype == np.uint8 and name not in ("group", "timestamp"):
        return array
    if name == "timestamp":
        return array[:, 0].astype(np.float64)
    if name == "group":
        return _groups(array, labels, first_index)
    valid = (array >= -128) & (array < 256) & (array % 1 == 0)
    if not valid.all():
        row = int(valid.all(axis=1).argmin())
        raise InputError(
            f"trace {first_index + row} has {name} {array[row].squeeze()}. It must be bytes."
        )
    return array.astype(np.int16).astype(np.uint8)
