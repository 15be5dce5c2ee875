"""What a caller may give for an option. That is more than the type that the option is read into."""

from collections.abc import Callable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias, TypeVar, Union, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic.fields import FieldInfo

from masklab.traces.given import Given

T = TypeVar("T")

Boolean: TypeAlias = bool | np.bool_
Integer: TypeAlias = int | np.integer[Any]
Real: TypeAlias = float | np.floating[Any] | Integer
HexOrBytes: TypeAlias = str | bytes | bytearray | memoryview | NDArray[np.uint8]
#: A range is "700:1500" or (700, 1500).
StartStop: TypeAlias = str | tuple[int, int] | list[int]
#: Several ranges are "1000:2000,5000:" or a list.
StartStops: TypeAlias = str | Sequence[StartStop]
#: Sets of samples are "3,17;5,19", or one set as a list, or a list of such sets.
SampleSets: TypeAlias = str | Sequence[Integer] | Sequence[Sequence[Integer]]
#: Weights are "alu=2,register=0" or a dict.
Weights: TypeAlias = str | Mapping[str, Real]
#: A key is hex or bytes. Anything that each trace has one of is an array with a row for each.
Rows: TypeAlias = HexOrBytes | ArrayLike
#: The labels of two groups are "1,2" or a pair.
Labels: TypeAlias = str | Sequence[Integer | str]
#: Columns are "2,5" or a list.
Columns: TypeAlias = str | Integer | Sequence[Integer]
#: Names are "rng_word,memcpy" or a list.
Names: TypeAlias = str | Sequence[str]
#: A function is "FILE.py:NAME", or itself.
Function: TypeAlias = str | Callable[..., Any]
#: Steps are "lowpass 0.2; align" or a list.
Steps: TypeAlias = Function | Sequence[Function]
#: A campaign makes a run for each value of a list.
Swept: TypeAlias = T | Sequence[T]

#: This gives what a caller may write, by the type that an option is read into.
_BY_TYPE: dict[object, str] = {
    bool: "Boolean",
    int: "Integer",
    float: "Real",
    str: "str",
    bytes: "HexOrBytes",
    tuple[int, int]: "StartStop",
    list[tuple[int, int]]: "StartStops",
    list[tuple[int, ...]]: "SampleSets",
    dict[str, float]: "Weights",
    list[int]: "Columns",
    list[str]: "Names",
    Given: "Rows",
}
#: These options take more than others of their type: a path, or text such as "8 MHz".
_BY_NAME = {
    "gadget": "PathLike",
    "leakage": "PathLike",
    "check": "PathLike",
    "clock": "Real | str",
    "model": "Function",
    "clean": "Steps",
    "groups": "Labels",
    "cpa_order": "Integer | str",
    "specific": "str | Integer",
}
#: A count that may be this large is often written as a float, as in 1e6.
_LARGE_COUNT = 10**6


def _bare(annotation: Any) -> Any:
    """Strip a type of its validators and of None. A choice among texts becomes `str`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is None:
        return annotation
    if origin is Annotated:
        return _bare(arguments[0])
    if origin is Literal:
        return type(arguments[0])
    if origin in (Union, UnionType):
        members = [_bare(member) for member in arguments if member is not NoneType]
        return members[0] if len(members) == 1 else annotation
    return origin[tuple(map(_bare, arguments))]


def accepted_type(name: str, field: FieldInfo, *, sweeps: bool) -> str:
    """Spell out what a caller may give for this option, in the names of this module."""
    read_into = _bare(field.annotation)
    is_large = any(getattr(rule, "le", 0) >= _LARGE_COUNT for rule in field.metadata)
    if name in _BY_NAME:
        accepted = _BY_NAME[name]
    elif name == "target" and (field.is_required() or get_args(field.annotation)[0] is not str):
        accepted = "PathLike"
    elif read_into is int and is_large:
        accepted = "Real"
    elif read_into in _BY_TYPE:
        accepted = _BY_TYPE[read_into]
    else:
        raise TypeError(f"Say in {__name__} what callers may give for '{name}', a {read_into}.")
    # An option that is a list by nature is never swept.
    if sweeps and get_origin(read_into) is not list:
        return f"Swept[{accepted}]"
    return accepted
