"""The root attributes that masklab's files share, and their format version."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

import h5py
import numpy as np
from pydantic import TypeAdapter, ValidationError

from masklab.errors import InputError
from masklab.traces.base import Info

FORMAT_VERSION = 1
#: Stored as JSON text; the other attributes are plain numbers and strings.
_JSON = ("regions", "settings", "scope", "windows", "code_range", "retries")
_PLAIN = ("origin", "scale", "seed", "model_version", "compiler", "resumable", "branch")
#: Room to rewrite the retry counts in place.
RETRIES_BYTES = 512
#: Keeps a place for the address of a branch, which a capture may see at any time.
NO_BRANCH = -1


@cache
def _validator() -> TypeAdapter[Info]:
    return TypeAdapter(Info)


def to_attributes(info: Info) -> dict[str, Any]:
    known = {name: value for name, value in info.summary().items() if value is not None}
    encoded = {name: json.dumps(value) if name in _JSON else value for name, value in known.items()}
    return {"format_version": FORMAT_VERSION, **encoded}


def from_attributes(attributes: Mapping[str, Any], elf: bytes | None) -> Info:
    version = attributes.get("format_version")
    if version is None:
        return Info()
    if version != FORMAT_VERSION:
        raise InputError(
            f"it has format {version}, and this masklab reads format {FORMAT_VERSION}. "
            "Upgrade masklab."
        )
    values = {
        name: np.asarray(attributes[name]).item() for name in _JSON + _PLAIN if name in attributes
    }
    if values.get("branch") == NO_BRANCH:
        del values["branch"]
    try:
        decoded = {name: json.loads(v) if name in _JSON else v for name, v in values.items()}
        return _validator().validate_python(decoded | {"elf": elf})
    except (ValidationError, ValueError, TypeError):
        raise InputError("its attributes are damaged. Restore it from a copy.") from None


def padded_retries(retries: Mapping[str, int]) -> np.bytes_:
    return np.bytes_(json.dumps(retries).ljust(RETRIES_BYTES))


def write(file: h5py.File, info: Info) -> None:
    retries = {"retries": padded_retries(info.retries)}
    file.attrs.update({"branch": NO_BRANCH} | to_attributes(info) | retries)
    if info.elf:
        file["elf"] = np.frombuffer(info.elf, np.uint8)


def read(file: h5py.File) -> Info:
    is_ours = "format_version" in file.attrs and "elf" in file
    return from_attributes(file.attrs, file["elf"][:].tobytes() if is_ours else None)
