"""Arrays that a caller gives in place of a file, or beside one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainValidator

from masklab.errors import InputError
from masklab.traces.formats.base import Contents, LazyArray
from masklab.validation import hex_bytes

#: The traces alone, or arrays by their names.
Arrays = NDArray[Any] | Mapping[str, Any]
#: In messages, in place of a file's name.
ARRAYS_NAME = "the set of arrays"


@dataclass(frozen=True, eq=False)
class Given:
    """An option's array. Unlike the array itself, it can be compared with the option's default."""

    array: Any


def _array(value: object) -> NDArray[Any]:
    if isinstance(value, str | bytes | bytearray):
        return np.frombuffer(hex_bytes(value), np.uint8)
    if isinstance(value, list | tuple) and value and isinstance(value[0], bytes | bytearray):
        value = [list(row) for row in value]
    try:
        return np.atleast_1d(np.asarray(value))
    except ValueError:
        raise InputError("Its rows differ in length. Give all one length.") from None


def _given(value: object) -> Given:
    given = value if isinstance(value, Given) else Given(_array(value))
    if not given.array.size:
        raise InputError("It is empty.")
    return given


GivenArray = Annotated[Given, PlainValidator(_given)]


def contents_of(arrays: Arrays) -> Contents:
    if isinstance(arrays, np.ndarray):
        return Contents({"traces": LazyArray.of(arrays)}, traces_at="traces")
    return Contents({str(name): LazyArray.of(_array(arrays[name])) for name in arrays})
