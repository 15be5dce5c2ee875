"""A target file: a layout, with the files that go with it."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from masklab import user_code
from masklab.errors import InputError
from masklab.files import expand_home, read_toml
from masklab.targets.own.argument import PYTHON_KEYS, Argument
from masklab.targets.own.layout import Layout
from masklab.validation import INTERNAL, normal_name

Paths = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class TargetFile(Layout):
    elf: str | None = None
    hex: str | None = None
    sources: Paths = Field((), max_length=256)
    cflags: str = ""
    #: Each names a Python function, as in "model.py:encrypt".
    reference: str | None = None
    intermediate: str | None = None
    #: That the paths start from.
    folder: Annotated[Path, INTERNAL]

    @model_validator(mode="after")
    def _check_files(self) -> Self:
        if bool(self.elf) + bool(self.hex) + bool(self.sources) != 1:
            raise InputError(
                'Give either elf = "firmware.elf", or sources = ["cipher.c"], or else hex.'
            )
        if self.cflags and not self.sources:
            raise InputError("cflags is for sources, and an ELF is compiled already. Drop it.")
        if self.hex and (self.call or any(argument.symbol for argument in self.argument)):
            raise InputError(
                "A HEX file has no names of functions or variables. Give its ELF as elf, or run "
                "it with simpleserial and no symbol."
            )
        self.__dict__["argument"] = tuple(map(self._with_tokens, self.argument))
        return self

    def _with_tokens(self, argument: Argument) -> Argument:
        # Options that hold a parsed file validate it again.
        names = {key: name for key in PYTHON_KEYS if (name := getattr(argument, key))}
        try:
            tokens = {
                key: name if user_code.is_kept(name) else user_code.keep(name, self.path)
                for key, name in names.items()
            }
        except InputError as error:
            raise InputError(f"For the argument '{argument.label}': {error}") from None
        return argument.model_copy(update=tokens)

    def path(self, name: str) -> Path:
        return self.folder / expand_home(name.replace("\\", "/"))


def is_named_by(target: str) -> bool:
    return target.strip().lower().endswith((".toml", ".elf", ".hex")) or (
        "/" in target and ":" not in target
    )


def read(path: Path) -> TargetFile:
    if path.suffix.lower() == ".elf":
        raise InputError(
            f'{path} needs a target file: a .toml with elf = "{path.name}", the function to call '
            "and its arguments. docs/own-firmware.md has an example."
        )
    if path.suffix.lower() == ".hex":
        raise InputError(
            f'{path} needs a target file: a .toml with hex = "{path.name}", the version of '
            "simpleserial and the arguments. docs/own-firmware.md has an example."
        )
    values: dict[str, Any] = {}
    for name, value in read_toml(path).items():
        if normal_name(name) in values:
            raise InputError(f"{path}: the key '{normal_name(name)}' is given twice. Keep one.")
        values[normal_name(name)] = value
    for table, each in ("argument", "argument"), ("waive", "waiver"):
        if isinstance(values.get(table), dict):
            raise InputError(f"{path}: write [[{table}]], with two brackets, before each {each}.")
    derived = {"folder": path.resolve().parent, "is_linked": bool(values.get("sources"))}
    if stray := sorted(derived.keys() & values.keys()):
        raise InputError(f"{path}: there is no key '{stray[0]}'. Drop it.")
    try:
        return TargetFile.parse(values | derived)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
