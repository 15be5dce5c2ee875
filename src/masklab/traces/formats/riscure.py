"""Riscure Inspector's .trs: a header, then title, data and samples for each trace."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.traces import header
from masklab.traces.base import Info, TraceSet
from masklab.traces.formats.base import Contents, LazyArray

SUFFIXES = (".trs",)
INFO_PARAMETER = "MASKLAB"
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
        with trsfile.open(str(path), "r") as file:
            return {name.name: value for name, value in file.get_headers().items()}
    except Exception as error:  # trsfile has no error type of its own
        raise InputError(f"it is truncated, or not a .trs file ({error}). Copy it again.") from None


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

    arrays = {
        "traces": field(data_bytes, samples, sample_type),
        "data": field(0, data_bytes, np.dtype("u1")),
    }
    for name, parameter in (headers.get("TRACE_PARAMETER_DEFINITIONS") or {}).items():
        if parameter.param_type.name in TYPES and name != "LEGACY_DATA":
            arrays[name] = field(
                parameter.offset, parameter.length, np.dtype(TYPES[parameter.param_type.name])
            )
    if len(arrays) == 2 and data_bytes in (16, 32, 48):
        # Unnamed data of these sizes is input, output and key by Inspector's custom.
        for index, name in enumerate(("INPUT", "OUTPUT", "KEY")[: data_bytes // 16]):
            arrays[name] = arrays["data"].columns(slice(16 * index, 16 * index + 16))
    ours = (headers.get("TRACE_SET_PARAMETERS") or {}).get(INFO_PARAMETER)
    return Contents(arrays, header.from_attributes(json.loads(ours.value) if ours else {}, None))


def write(path: Path, traces: TraceSet, info: Info) -> None:
    import trsfile
    from trsfile import traceparameter as parameters
    from trsfile.parametermap import TraceParameterMap, TraceSetParameterMap

    dtype = traces.read(0, 1).traces.dtype
    coding = next((name for name, to in SAMPLE_TYPES.items() if np.can_cast(dtype, to)), "FLOAT")
    description = TraceSetParameterMap()
    description[INFO_PARAMETER] = parameters.StringParameter(json.dumps(header.to_attributes(info)))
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
