"""Stores a whole report with its curves, so that it opens again without its traces or its firmware.

The file is a .npz of plain arrays. One of them is JSON that names the others. It holds the fields
of the classes in `CLASSES` by name, so renaming such a field needs a migration here, and a new
field needs a default.
"""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.assess import results as assessed
from masklab.assess.test_suite import TvlaOptions
from masklab.attacks import results as attacked
from masklab.bench.operations import Cost
from masklab.errors import InputError
from masklab.files import atomic, read_failure
from masklab.reporting.report import ARCHIVE, Control, Costed, Report, Run
from masklab.toolchain.listing import Place
from masklab.traces.axis import Axis
from masklab.traces.base import Info
from masklab.validation import Options, is_internal
from masklab.verification.claims import Claim
from masklab.verification.results import Probe, VerifyRequest, VerifyResult

FORMAT, INDEX = 1, "index"
#: Reading a file makes objects of these classes, and of no others.
CLASSES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(Report, Run, Control, Costed, Cost, Claim, Info, Axis, Place),
        *(TvlaOptions, assessed.TvlaResult, assessed.OrderTest, assessed.Walk, assessed.Coverage),
        *(assessed.Finding, assessed.SetApart, assessed.Capture, assessed.ListedLine),
        *(attacked.CpaResult, attacked.Column, attacked.Guess, attacked.Success),
        *(attacked.Curves, attacked.LayerCurves, attacked.Disclosure),
        *(VerifyRequest, VerifyResult, Probe),
    )
}
#: What reading a file that masklab did not write in this way can raise.
DAMAGE = (
    zipfile.BadZipFile,
    EOFError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RecursionError,
)
#: The first is wherever the file lies, and the second has done its work.
LEFT_OUT = ("folder", "_regroup")


def _fields_of(value: Any) -> dict[str, Any]:
    if isinstance(value, Options):
        names = [name for name, field in type(value).model_fields.items() if not is_internal(field)]
    else:
        names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
    return {name: None if name in LEFT_OUT else getattr(value, name) for name in names}


class _Packer:
    """Gives JSON in which every object has one key, which says what its value is."""

    def __init__(self) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}
        self._names: dict[object, str] = {}

    def _name(self, identity: object, array: NDArray[Any]) -> str:
        """Runs share their firmware and their curves, which are stored once."""
        name = self._names.setdefault(identity, str(len(self._names)))
        self.arrays[name] = array
        return name

    def packed(self, value: Any) -> Any:
        if type(value) in CLASSES.values():
            return {type(value).__name__: {n: self.packed(v) for n, v in _fields_of(value).items()}}
        match value:
            case np.generic():
                return value.item()
            case None | str() | int() | float():
                return value
            case np.ndarray():
                return {"array": self._name(id(value), value)}
            case bytes():
                return {"bytes": self._name(value, np.frombuffer(value, np.uint8))}
            case list():
                return list(map(self.packed, value))
            case tuple():
                return {"tuple": self.packed(list(value))}
            case dict():
                return {"dict": [self.packed(list(item)) for item in value.items()]}
        return {"computed": self.packed(value())}


def _unpacked(value: Any, arrays: Mapping[str, NDArray[Any]]) -> Any:
    if isinstance(value, list):
        return [_unpacked(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind in CLASSES:
        # Validating options would read the user's target file, which may be gone or changed.
        make = getattr(CLASSES[kind], "model_construct", CLASSES[kind])
        return make(**{name: _unpacked(item, arrays) for name, item in content.items()})
    makers: dict[str, Any] = {
        "array": arrays.__getitem__,
        "bytes": lambda name: arrays[name].tobytes(),
        "tuple": tuple,
        "dict": dict,
        "computed": lambda result: lambda: result,
    }
    return makers[kind](_unpacked(content, arrays))


def save(report: Report, *, replace: bool) -> None:
    packer = _Packer()
    index = json.dumps({"format": FORMAT, "report": packer.packed(report)}).encode()
    arrays: Any = packer.arrays | {INDEX: np.frombuffer(index, np.uint8)}
    with atomic(report.folder / ARCHIVE, replace=replace) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def load(folder: Path) -> Report:
    path = folder / ARCHIVE
    if not path.is_file():
        raise InputError(
            f"{folder} has no {ARCHIVE}: its campaign is unfinished, or older than that file. Run "
            f"the campaign again, which resumes it. Or report on the files in {folder / 'data'}."
        )
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            if sum(member.file_size for member in stored.zip.infolist()) > path.stat().st_size:
                raise ValueError("masklab does not compress it")
            arrays = dict(stored)
        index = json.loads(arrays[INDEX].tobytes())
        if index["format"] > FORMAT:
            raise InputError(
                f"A later version of masklab wrote {path}. Upgrade masklab to open it."
            )
        report = Report(**vars(_unpacked(index["report"], arrays)) | {"folder": folder})
        report.as_dict()  # so that wrong contents show here, and not midway through a page
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {read_failure(error)}") from None
    except DAMAGE:
        raise InputError(f"{path} is damaged. Run its campaign again, which rewrites it.") from None
    return report
