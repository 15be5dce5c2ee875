"""Riscure Inspector's .trs: a header, then title, data and samples for each trace."""

import itertools
import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError, warn
from masklab.traces import header
from masklab.traces.base import Info, TraceSet
from masklab.traces.formats.base import Contents, LazyArray

SUFFIXES = (".trs",)
INFO_PARAMETER = "MASKLAB"
#: Lengths and offsets of parameters are signed 16-bit numbers.
MAX_PARAMETER_BYTES = 2**15 - 1
#: Those that version 1 can place within a trace's data.
_LEGACY_FIELDS = ("INPUT", "OUTPUT", "KEY")
PARAMETERS = {
    "plaintext": "INPUT",
    "ciphertext": "OUTPUT",
    "key": "KEY",
    "nonce": "NONCE",
    "ad": "AD",
    "masks": "MASKS",
    "group": "TVLA_SET_INDEX",
    "timestamp": "TIMESTAMP",
}
TYPES = {
    "BYTE": "u1",
    "SHORT": "<i2",
    "INT": "<i4",
    "LONG": "<i8",
    "FLOAT": "<f4",
    "DOUBLE": "<f8",
    "BOOL": "u1",
}
# A sample's BYTE is signed, a parameter's is not.
SAMPLE_TYPES = {"BYTE": "i1", "SHORT": "<i2", "INT": "<i4", "FLOAT": "<f4"}


def _read_headers(path: Path) -> dict[str, Any]:
    import trsfile

    try:
        # The format asks a reader to skip the tags that it does not know.
        with trsfile.open(str(path), "r", ignore_unknown_tags=True) as file:
            headers = file.get_headers().items()
            return {tag.name: value for tag, value in headers if isinstance(tag, trsfile.Header)}
    except Exception as error:  # trsfile has no error type of its own
        if isinstance(error, OSError) and error.errno:
            raise
        if "unexpected length" in str(error):
            raise InputError(
                "its length is not what its header says: it is truncated, or its writer never "
                "closed it. Copy or export it again."
            ) from None
        if isinstance(error, UnicodeDecodeError):
            raise InputError(
                f"it is not a .trs file, or its header has the text {error.object[:40]!r}, which "
                "is not UTF-8. Export it again with plain labels."
            ) from None
        raise InputError(f"it is truncated, or not a .trs file ({error}). Copy it again.") from None


def _unnamed_data(headers: dict[str, Any], data_bytes: int) -> dict[str, tuple[int, int]]:
    """The offset and length of input, output and key in data that no parameters describe."""
    stated = {
        name: (headers.get(f"{name}_OFFSET") or 0, length)
        for name in _LEGACY_FIELDS
        if (length := headers.get(f"{name}_LENGTH") or 0) > 0
    }
    if stated or data_bytes not in (16, 32, 48):
        return stated
    # By Inspector's custom, data of these sizes is input, output and key in turn.
    return {name: (16 * at, 16) for at, name in enumerate(_LEGACY_FIELDS[: data_bytes // 16])}


def _key_of_the_set(parameter: Any) -> LazyArray:
    if isinstance(parameter.value, str):
        return LazyArray.unreadable("'KEY' holds text. Save it as bytes.")
    key = np.array(list(parameter.value))
    return LazyArray(key.shape, key.dtype, lambda start, stop: key[start:stop])


def _info_names() -> Iterator[str]:
    """Our attributes go on in further parameters where one cannot hold them."""
    yield INFO_PARAMETER
    yield from (f"{INFO_PARAMETER}_{number}" for number in itertools.count(2))


def read(path: Path, resources: ExitStack) -> Contents:
    headers = _read_headers(path)
    count, samples = headers["NUMBER_TRACES"], headers["NUMBER_SAMPLES"]
    title_bytes, data_bytes = headers.get("TITLE_SPACE") or 0, headers.get("LENGTH_DATA") or 0
    sample_type = np.dtype(SAMPLE_TYPES[headers["SAMPLE_CODING"].name])
    record = title_bytes + data_bytes + samples * sample_type.itemsize
    first_record = path.stat().st_size - count * record
    file = resources.enter_context(path.open("rb"))
    last_read: dict[tuple[int, int], bytes] = {}

    def field(offset: int, length: int, dtype: np.dtype[Any]) -> LazyArray:
        def rows(start: int, stop: int) -> NDArray[Any]:
            if (start, stop) not in last_read:
                last_read.clear()
                file.seek(first_record + start * record)
                last_read[start, stop] = file.read((stop - start) * record)
            records = np.frombuffer(last_read[start, stop], np.uint8).reshape(stop - start, record)
            begin = title_bytes + offset
            return records[:, begin : begin + length * dtype.itemsize].copy().view(dtype)

        return LazyArray((count, length), dtype, rows)

    def data_field(name: str, offset: int, length: int, kind: str) -> LazyArray:
        if kind not in TYPES:
            return LazyArray.unreadable(f"'{name}' holds text. Save it as bytes.")
        dtype = np.dtype(TYPES[kind])
        if not 0 <= offset <= data_bytes - length * dtype.itemsize:
            return LazyArray.unreadable(
                f"'{name}' is said to lie outside the {data_bytes} bytes of data that a trace has. "
                "Name its columns, as in data[0:16]."
            )
        return field(offset, length, dtype)

    fields = {
        name: (parameter.offset, parameter.length, parameter.param_type.name)
        for name, parameter in (headers.get("TRACE_PARAMETER_DEFINITIONS") or {}).items()
        if name != "LEGACY_DATA"
    }
    if not any(kind in TYPES for _, _, kind in fields.values()):
        # Where the data is all text, the custom for unnamed bytes does not hold.
        unnamed = _unnamed_data(headers, 0 if fields else data_bytes)
        fields |= {name: (*place, "BYTE") for name, place in unnamed.items()}
    arrays = {name: data_field(name, *place) for name, place in fields.items()}
    arrays.setdefault("data", field(0, data_bytes, np.dtype("u1")))
    arrays["traces"] = field(data_bytes, samples, sample_type)

    of_set = headers.get("TRACE_SET_PARAMETERS") or {}
    if "KEY" in of_set and "KEY" not in arrays:
        arrays["KEY"] = _key_of_the_set(of_set["KEY"])
    pieces = [
        of_set[name].value for name in itertools.takewhile(of_set.__contains__, _info_names())
    ]
    info = header.from_attributes(json.loads("".join(pieces) or "{}"), None)
    return Contents(arrays, info, traces_at="traces")


def _coding(traces: TraceSet) -> str:
    """One that holds every sample, or else FLOAT if that only rounds them."""
    dtype = traces.read(0, 0).traces.dtype
    for name, coded in SAMPLE_TYPES.items():
        if np.can_cast(dtype, coded):
            return name
    fits_int, error = dtype.kind != "f", 0.0
    for batch in traces.batches():
        samples = batch.traces
        fits_int = fits_int and np.array_equal(samples.astype(np.int32), samples)
        with np.errstate(over="ignore", invalid="ignore"):
            rounded = samples.astype(np.float32).astype(dtype)
        changed = (rounded != samples) & np.isfinite(samples)
        errors = np.abs(rounded[changed].astype(np.longdouble) - samples[changed])
        error = max(error, float(errors.max(initial=0)))
    if error and fits_int:
        return "INT"
    if error and (dtype.kind != "f" or np.isinf(error)):
        raise InputError(
            f"{traces.name} has {dtype} samples that do not fit the 32 bits of a .trs file. "
            "Write .h5 or .npz instead."
        )
    if error:
        warn(
            f"A .trs file holds float32, so the {dtype} samples of {traces.name} are rounded, by "
            f"up to {error:.2g}. A .h5 or .npz file keeps them exactly."
        )
    return "FLOAT"


def _require_room_for_data(traces: TraceSet) -> None:
    example = traces.read(0, 1).arrays()
    # The group label takes two bytes there, and one here.
    size = sum(array.nbytes for name, array in example.items() if name != "traces") + 1
    if size > MAX_PARAMETER_BYTES:
        raise InputError(
            f"A .trs file takes {MAX_PARAMETER_BYTES:,} bytes of data with each trace, and "
            f"{traces.name} has {size:,}. Write .h5 or .npz instead."
        )


def write(path: Path, traces: TraceSet, info: Info) -> None:
    import trsfile
    from trsfile import traceparameter as parameters
    from trsfile.parametermap import TraceParameterMap, TraceSetParameterMap

    _require_room_for_data(traces)
    coding = _coding(traces)
    if info.elf:
        warn(
            f"A .trs file has no place for the ELF of {traces.name}, so leaks found in it cannot "
            "be traced to their lines. A .h5 or .npz file keeps the ELF."
        )
    description, text = TraceSetParameterMap(), json.dumps(header.to_attributes(info))
    for name, at in zip(_info_names(), range(0, len(text), MAX_PARAMETER_BYTES), strict=False):
        description[name] = parameters.StringParameter(text[at : at + MAX_PARAMETER_BYTES])
    kinds = {"group": parameters.ShortArrayParameter, "timestamp": parameters.DoubleArrayParameter}
    headers = {trsfile.Header.TRACE_SET_PARAMETERS: description}
    with trsfile.open(str(path), "w", headers=headers) as file:
        for batch in traces.batches():
            arrays = batch.arrays()
            for row, samples in enumerate(arrays.pop("traces").astype(SAMPLE_TYPES[coding])):
                values = TraceParameterMap()
                for name, array in arrays.items():
                    kind = kinds.get(name, parameters.ByteArrayParameter)
                    values[PARAMETERS[name]] = kind(np.atleast_1d(array[row]).tolist())
                file.append(trsfile.Trace(trsfile.SampleCoding[coding], samples, values))
