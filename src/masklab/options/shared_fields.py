"""The types of options that several commands share."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainSerializer

from masklab.validation import NUMBER, hex_bytes

DEFAULT_CLOCK = 7_372_800

Hex = Annotated[
    bytes, BeforeValidator(hex_bytes), PlainSerializer(lambda value: value.hex(), when_used="json")
]


def _hertz(value: object) -> object:
    in_megahertz = isinstance(value, str) and re.fullmatch(
        r"\s*(\d+\.?\d*)\s*mhz\s*", value.lower()
    )
    return round(float(in_megahertz[1]) * 1e6) if in_megahertz else value


Clock = Annotated[
    int,
    Field(
        ge=4_000_000,
        le=24_000_000,
        description="The board's clock, in Hz: 4 to 24 MHz; on a Husky, from 5.",
    ),
    NUMBER,
    BeforeValidator(_hertz),
]
SerialNumber = Annotated[str | None, Field(description="Which scope, if several are plugged in.")]
