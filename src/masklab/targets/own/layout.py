"""How to run a user's firmware. A trace file keeps this, so it names no file and no Python."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from masklab.chip import CHIP, CHIPS
from masklab.errors import InputError, nearest
from masklab.validation import INTERNAL, NUMBER, Options, one_of

MAX_SHARES = 128
MAX_ARGUMENTS, MAX_BUFFER_BYTES = 32, 256 << 10
#: The limit for key, plaintext and ciphertext, each of which is stored with every trace.
MAX_TEXT_BYTES = 8192
#: In place of a share count: as many as the option `shares` says.
FOLLOWS_OPTION = "SHARES"
INPUTS = ("key", "plaintext", "random")
SYMBOL = r"[A-Za-z_$][\w$.]*"


def _matching(pattern: str, remedy: str) -> BeforeValidator:
    def check(value: object) -> str:
        if not re.fullmatch(pattern, text := str(value).strip(), re.ASCII):
            raise InputError(remedy)
        return text

    return BeforeValidator(check)


def _share_count(value: object) -> object:
    if str(value).strip().upper() == FOLLOWS_OPTION:
        return FOLLOWS_OPTION
    if not (str(value).strip().isdecimal() and 1 <= int(str(value)) <= MAX_SHARES):
        raise InputError(f'Give 1 to {MAX_SHARES}, or "{FOLLOWS_OPTION}" to follow --shares.')
    return int(str(value))


def _command(value: object) -> object:
    if isinstance(value, str) and re.fullmatch("[!-~]", value):
        return value
    match value:
        case [int(command), int(subcommand)] if 0 < command < 256 and 0 <= subcommand < 256:
            return command, subcommand
    raise InputError('Give a letter such as "p", or a command and its subcommand, as in [1, 2].')


Name = Annotated[str, _matching(SYMBOL, "Use letters, digits and underscores.")]
Signature = Annotated[
    str,
    _matching(
        rf"{SYMBOL}\s*(\(\s*({SYMBOL}\s*(,\s*{SYMBOL}\s*)*)?\))?",
        'Give a function, or a function with names of arguments, as in "encrypt(out, key)".',
    ),
]
Command = str | tuple[int, int]


class Argument(Options):
    role: Annotated[str, one_of(*INPUTS, "ciphertext", "scratch", "integer")] = Field(
        description="Give key, plaintext, ciphertext, random, scratch or integer."
    )
    bytes: Annotated[int, NUMBER] = Field(0, ge=0, le=MAX_BUFFER_BYTES)
    shares: Annotated[int | Literal["SHARES"], BeforeValidator(_share_count)] = 1
    value: Annotated[int, NUMBER] | None = Field(None, ge=-(2**31), lt=2**32)
    name: Name | None = None
    #: A global variable that holds it.
    symbol: Name | None = None
    command: Annotated[Command, BeforeValidator(_command)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.role == "integer" and (self.value is None or self.bytes or self.symbol):
            raise InputError("An integer takes a value, and no bytes or symbol.")
        if self.role != "integer" and (self.value is not None or not self.bytes):
            raise InputError(f"The role {self.role} takes bytes, 1 or more, and no value.")
        return self

    def share_count(self, option: int) -> int:
        return option if isinstance(self.shares, str) else self.shares

    def size(self, option: int) -> int:
        return self.bytes * self.share_count(option)


class Layout(Options):
    call: Signature | None = None
    setup: Signature | None = None
    simpleserial: Annotated[str, one_of("1.1", "2.1")] | None = None
    chip: Annotated[str, one_of(*CHIPS)] = CHIP.name
    argument: tuple[Argument, ...] = Field((), max_length=MAX_ARGUMENTS)
    #: Any more in one run is an endless loop.
    max_cycles: Annotated[int, NUMBER] = Field(20_000_000, ge=100, le=10**9)
    #: Its sources are linked into our harness.
    is_linked: Annotated[bool, INTERNAL] = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.call is None) == (self.simpleserial is None):
            raise InputError('Give either call = "function", or simpleserial = "1.1" or "2.1".')
        if not self.bytes_of("key") + self.bytes_of("plaintext"):
            raise InputError('No input is given. Add an [[argument]] with role = "plaintext".')
        for role in ("key", "plaintext", "ciphertext"):
            if self.bytes_of(role) > MAX_TEXT_BYTES:
                raise InputError(f"The {role} may have {MAX_TEXT_BYTES:,} bytes at most.")
        if self.is_linked and self.chip != CHIP.name:
            raise InputError(
                f"Sources are linked into our firmware for the {CHIP.name}. Drop chip, or link "
                "them yourself and give elf."
            )
        if self.simpleserial:
            self._check_serial()
        elif any(argument.command for argument in self.argument):
            raise InputError("An argument's command is for SimpleSerial. Drop it.")
        else:
            self._check_calls()
        return self

    @model_serializer(mode="wrap")
    def _without_the_default_chip(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A capture resumes only with equal settings, and many files name no chip."""
        return {
            key: value for key, value in dump(self).items() if (key, value) != ("chip", CHIP.name)
        }

    def _check_serial(self) -> None:
        if self.setup or self.is_linked:
            raise InputError("A SimpleSerial image sets itself up. Give only elf or hex.")
        for argument in self.argument:
            if argument.role in ("scratch", "integer"):
                raise InputError(f"SimpleSerial takes no {argument.role}. Drop that argument.")
            if argument.symbol and argument.role != "random":
                raise InputError("In a SimpleSerial image only the role random takes a symbol.")
            if self.simpleserial == "1.1" and isinstance(argument.command, tuple):
                raise InputError("SimpleSerial 1.1 has no subcommands. Give a letter.")

    def _check_calls(self) -> None:
        passed = {index for _, indices in self.calls() for index in indices}
        for index, argument in enumerate(self.argument):
            if index not in passed and not argument.symbol:
                name = argument.name or argument.role
                raise InputError(f"No function gets the argument '{name}'. Pass it, or drop it.")

    def calls(self) -> list[tuple[str, list[int]]]:
        """The set-up function, if any, and the traced one, each with its arguments' indices."""
        calls = []
        for signature in filter(None, (self.setup, self.call)):
            function, *names = re.findall(SYMBOL, signature)
            unnamed = [index for index, each in enumerate(self.argument) if not each.symbol]
            calls.append((function, list(map(self._index, names)) if "(" in signature else unnamed))
        return calls

    def _index(self, name: str) -> int:
        names = [argument.name or argument.role for argument in self.argument]
        if name not in names:
            raise InputError(f"There is no argument '{name}'. {nearest(name, names)}")
        if names.count(name) > 1:
            raise InputError(f"Several arguments are called '{name}'. Give each a name.")
        return names.index(name)

    def bytes_of(self, role: str) -> int:
        return sum(argument.bytes for argument in self.argument if argument.role == role)

    def with_role(self, role: str) -> list[int]:
        return [index for index, argument in enumerate(self.argument) if argument.role == role]

    @property
    def outputs(self) -> list[int]:
        """A function with no ciphertext works in place."""
        return self.with_role("ciphertext") or (self.with_role("plaintext") if self.call else [])

    @property
    def output_bytes(self) -> int:
        return sum(self.argument[index].bytes for index in self.outputs)

    @property
    def fixed_shares(self) -> int | None:
        """None if the option `shares` has its say."""
        counts: list[Any] = [argument.shares for argument in self.argument]
        return None if FOLLOWS_OPTION in counts or max(counts) == 1 else max(counts)

    def require_fit(self, shares: int) -> None:
        if any(argument.share_count(shares) > shares for argument in self.argument):
            raise InputError(f"An argument has more than {shares} shares. Raise --shares.")
        if sum(argument.size(shares) for argument in self.argument) > MAX_BUFFER_BYTES:
            raise InputError(f"The arguments may take {MAX_BUFFER_BYTES:,} bytes in all, at most.")
