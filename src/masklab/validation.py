"""Reading options as people type them, with errors that name the nearest valid spelling."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, get_args

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from masklab.errors import InputError, nearest, warn


def normal_name(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def hex_bytes(value: object) -> bytes:
    if isinstance(value, np.ndarray) and value.dtype == np.uint8:
        return value.tobytes()
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if not isinstance(value, str):
        raise InputError("Give hex digits, in quotes.")
    groups = [group.removeprefix("0x") for group in re.split(r"[\s\ufeff:,_-]+", value.lower())]
    digits = "".join(groups)
    if stray := re.search("[^0-9a-f]", digits):
        raise InputError(f"'{stray[0]}' is not a hex digit. Use 0-9 and a-f.")
    if any(len(group) % 2 for group in groups):
        raise InputError("It has an odd number of hex digits. Write each byte with two.")
    return bytes.fromhex(digits)


def sized_bytes(value: object, size: int | None, name: str) -> bytes:
    try:
        data = hex_bytes(value)
    except InputError as error:
        raise InputError(f"Bad {name} {value!r:.80}. {error}") from None
    if size is not None and len(data) != size:
        raise InputError(
            f"The {name} has {len(data)} bytes. Give {size}, as {2 * size} hex digits."
        )
    return data


def one_of(*names: str) -> BeforeValidator:
    def check(value: object) -> str:
        name = str(value).strip().lower().replace("_", "-")
        if name not in names:
            raise InputError(nearest(name, names))
        return name

    return BeforeValidator(check)


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise InputError("Give a number.")
    if isinstance(value, str) and re.fullmatch(r"\s*\d+(\.\d+)?[eE]\+?\d{1,2}\s*", value):
        return float(value)
    return value.item() if isinstance(value, np.generic) else value


NUMBER = BeforeValidator(_number)
#: Marks a field that is derived from others, and so is no flag.
INTERNAL = object()
#: Marks a field that takes what only Python can give, and so is no flag either.
PYTHON_ONLY = object()


def is_internal(field: FieldInfo) -> bool:
    return INTERNAL in field.metadata


class Options(BaseModel):
    """Fields are Python keywords, config keys and command flags, all under one name."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """None stands for an option that was not given."""
        given = {normal_name(name): value for name, value in values.items() if value is not None}
        try:
            return cls.model_validate(given)
        except ValidationError as failure:
            errors = sorted(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
            raise InputError("\n".join(cls._explain(error) for error in errors)) from None

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        """Options that the others leave without effect, each time with the circumstance."""
        return iter(())

    def idle(self) -> list[str]:
        """A note on each option that was given another value than its default, to no effect."""
        return self.without_effect(self._idle_options())

    def without_effect(self, idle: Iterable[tuple[Iterable[str], str]]) -> list[str]:
        notes = {}
        for names, circumstance in idle:
            for name in names:
                is_given = name in self.model_fields_set
                if is_given and getattr(self, name) != type(self).model_fields[name].default:
                    notes[name] = f"The option '{name}' has no effect {circumstance}."
        return list(notes.values())

    @classmethod
    def given(cls, values: Mapping[str, Any]) -> Self:
        """`parse`, for what a user asked of a command: it warns of options without effect."""
        options = cls.parse(values)
        for note in options.idle():
            warn(note)
        return options

    @classmethod
    def _fields_at(cls, location: Sequence[str | int]) -> dict[str, FieldInfo]:
        """Give the fields of the list of tables that the location names, or else our own."""
        field = cls.model_fields.get(str(location[0])) if location else None
        inner = get_args(field.annotation)[:1] if field else ()
        return getattr(inner[0] if inner else cls, "model_fields", cls.model_fields)

    @classmethod
    def _explain(cls, error: Mapping[str, Any]) -> str:
        # A bad key of a table is given as the error's input too.
        place = error["loc"][:-2] if error["loc"][-1:] == ("[key]",) else error["loc"]
        name = ".".join(str(at + 1) if isinstance(at, int) else at for at in place)
        fields = cls._fields_at(error["loc"][:-1])
        if error["type"] == "extra_forbidden":
            names = [f.alias or known for known, f in fields.items() if not is_internal(f)]
            return f"There is no option '{name}'. {nearest(str(error['loc'][-1]), names)}"
        if error["type"] == "missing":
            return f"The option '{name}' is missing. {fields[error['loc'][-1]].description}"
        cause = str(error.get("ctx", {}).get("error", error["msg"].replace("Input", "It") + "."))
        return f"Bad {name} {error['input']!r:.200}. {cause}" if name else cause

    @classmethod
    def within(cls, wider: "Options", **changes: object) -> Self:
        """Take these options out of a wider set that includes them."""
        given = wider.model_fields_set & cls.model_fields.keys()
        return cls.parse({name: getattr(wider, name) for name in given} | changes)
