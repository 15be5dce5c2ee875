"""Ranges of traces or samples, as people write them."""

import re
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator

from masklab.errors import InputError

#: The stop of a range that has none.
END = 2**62


def parsed(value: object) -> tuple[int, int]:
    if isinstance(value, str):
        bounds = re.fullmatch(r"\s*(\d{0,18})\s*:\s*(\d{0,18})\s*", value)
        value = bounds and (int(bounds[1] or 0), int(bounds[2] or END))
    if isinstance(value, slice | range) and value.step in (None, 1):
        value = value.start or 0, END if value.stop is None else value.stop
    if isinstance(value, tuple | list):
        pair = [bound.item() if isinstance(bound, np.integer) else bound for bound in value]
        if list(map(type, pair)) == [int, int] and 0 <= pair[0] < pair[1]:
            return pair[0], pair[1]
    raise InputError("Write START:STOP, counted from 0, with STOP the first that is not meant.")


def text(bounds: tuple[int, int]) -> str:
    return f"{bounds[0]}:{bounds[1] if bounds[1] < END else ''}"


Range = Annotated[tuple[int, int], BeforeValidator(parsed)]
Ranges = Annotated[
    list[Range], BeforeValidator(lambda text: text.split(",") if isinstance(text, str) else text)
]
