"""One argument of a user's function: what it holds, how it is shared, and how it is passed."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from masklab.errors import InputError
from masklab.validation import NUMBER, Options, hex_bytes, one_of

MAX_SHARES, MAX_BUFFER_BYTES = 128, 256 << 10
#: In place of a share count: as many as the option `shares` says.
FOLLOWS_OPTION = "SHARES"
SECRETS = ("key", "plaintext")
INPUTS = (*SECRETS, "random")
PYTHON_KEYS = ("share", "join", "draw")
SYMBOL = r"[A-Za-z_$][\w$.]*(?:::[A-Za-z_$][\w$.]*)*"
#: Every trace file has these keys. The others are stored only where they are used.
ALWAYS_STORED = ("role", "bytes", "shares", "value", "name", "symbol", "command")
#: The roles that each of the others is for.
ROLES_OF = {
    "modulus": (*INPUTS, "ciphertext"),
    "below": INPUTS,
    "element_bytes": (*INPUTS, "ciphertext"),
    "interleaved": (*SECRETS, "ciphertext"),
    "signed": ("plaintext", "ciphertext"),
    "public": (*SECRETS, "ciphertext"),
    "hex": ("constant",),
    "field_of": (*INPUTS, "ciphertext", "constant"),
    "share": SECRETS,
    "join": ("plaintext", "ciphertext"),
    "draw": INPUTS,
}


def matching(pattern: str, remedy: str) -> BeforeValidator:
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


def _function(value: object) -> object:
    if not isinstance(value, str) or value.strip().isdecimal() or value == FOLLOWS_OPTION:
        raise InputError("That is no Python function. Did you mean 'shares'?")
    return value


def _command(value: object) -> object:
    if isinstance(value, str) and re.fullmatch("[!-~]", value):
        return value
    match value:
        case [int(command), int(subcommand)] if 0 < command < 256 and 0 <= subcommand < 256:
            return command, subcommand
    raise InputError('Give a letter such as "p", or a command and its subcommand, as in [1, 2].')


Name = Annotated[str, matching(SYMBOL, "Use letters, digits and underscores.")]
Command = str | tuple[int, int]


class Argument(Options):
    model_config = ConfigDict(populate_by_name=True)

    role: Annotated[str, one_of(*INPUTS, "ciphertext", "scratch", "constant", "integer")] = Field(
        description="Give key, plaintext, ciphertext, random, scratch, constant or integer."
    )
    bytes: Annotated[int, NUMBER] = Field(0, ge=0, le=MAX_BUFFER_BYTES)
    shares: Annotated[int | Literal["SHARES"], BeforeValidator(_share_count)] = 1
    value: Annotated[int, NUMBER] | None = Field(None, ge=-(2**31), lt=2**32)
    name: Name | None = None
    #: A global variable that holds it.
    symbol: Name | None = None
    command: Annotated[Command, BeforeValidator(_command)] | None = None
    #: The shares of each element add up modulo this. Without it they are Boolean.
    modulus: Annotated[int, NUMBER] | None = Field(None, ge=2, le=2**64)
    #: Each element's value is below this, whatever its shares are.
    below: Annotated[int, NUMBER] | None = Field(None, ge=2, le=2**64)
    element_bytes: Annotated[int, NUMBER] | None = Field(None, ge=1, le=MAX_BUFFER_BYTES)
    #: All shares of the first element come first, and then those of the next.
    interleaved: bool = False
    #: The elements of an output's shares may be negative.
    signed: bool = False
    public: bool = False
    passed: Annotated[str, one_of("pointer", "value", "return")] = Field("pointer", alias="pass")
    hex: Annotated[str, BeforeValidator(lambda value: hex_bytes(value).hex())] | None = None
    #: The argument that it is a field of, and where it starts there.
    field_of: Name | None = None
    offset: Annotated[int, NUMBER] = Field(0, ge=0, le=MAX_BUFFER_BYTES)
    #: Python functions, by the tokens of `user_code.keep`.
    share: Annotated[str, BeforeValidator(_function)] | None = None
    join: str | None = None
    draw: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.role == "constant":
            if not self.hex or self.bytes not in (0, len(self.hex) // 2) or self.shares != 1:
                raise self.refusal('is a constant. Give its bytes as hex = "00ff", and no size')
            self.__dict__["bytes"] = len(self.hex) // 2
        if self.role == "integer" and (self.value is None or self.bytes or self.symbol):
            raise InputError("An integer takes a value, and no bytes or symbol.")
        if self.role != "integer" and (self.value is not None or not self.bytes):
            raise InputError(f"The role {self.role} takes bytes, 1 or more, and no value.")
        for key, roles in ROLES_OF.items():
            if getattr(self, key) and self.role not in roles:
                raise self.refusal(
                    f"has {key}, which is for the role {' or '.join(roles)}. Drop it"
                )
        self._check_elements()
        self._check_place()
        return self

    def _check_elements(self) -> None:
        bound = self.bound
        if (self.share or self.join) and (self.modulus or self.interleaved):
            raise self.refusal("has Python for its shares. Drop modulus and interleaved")
        if self.signed and not self.modulus:
            raise self.refusal("is signed, which is for shares that add up. Give a modulus")
        if self.interleaved and not (bound or self.element_bytes):
            raise self.refusal("is interleaved. Give the size of one element as element_bytes")
        if self.bytes % self.element_size:
            raise self.refusal(
                f"has {self.bytes} bytes, which elements of {self.element_size} do not fill. Mend "
                "bytes or element_bytes"
            )
        if not bound:
            return
        if self.draw and self.below:
            raise self.refusal("has both draw and below. Keep one")
        if self.modulus and self.below and self.below > self.modulus:
            raise self.refusal("has below over its modulus. Lower it, or drop it")
        if any(n and n > 2**32 and n.bit_count() > 1 for n in (self.modulus, self.below)):
            raise self.refusal("has a bound over 2³² that is no power of two. Use Python for it")
        if self.element_size not in (1, 2, 4, 8) or bound > 256**self.element_size:
            raise self.refusal(
                f"has numbers below {bound}. Give element_bytes that hold them: 1, 2, 4 or 8"
            )

    def _check_place(self) -> None:
        if self.offset and not self.field_of:
            raise self.refusal(
                'has an offset. Name the struct that it lies in with field_of = "..."'
            )
        if bool(self.field_of) + bool(self.symbol) + (self.passed != "pointer") > 1:
            raise self.refusal("has two places. Keep one of field_of, symbol and pass")
        if self.passed == "value" and self.role not in (*INPUTS, "integer"):
            raise self.refusal("is passed by value, which only an input can be. Drop pass")
        if self.passed == "return" and self.role != "ciphertext":
            raise self.refusal(
                'is returned, which only the output can be. Give role = "ciphertext"'
            )

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A capture resumes only with equal settings, and a file may be older than a key."""
        kept = {*ALWAYS_STORED, *self.declared}
        return {key: value for key, value in dump(self).items() if key in kept}

    @property
    def declared(self) -> list[str]:
        """The keys that make it more than Boolean shares behind a pointer."""
        fields = type(self).model_fields.items()
        return [n for n, f in fields if n not in ALWAYS_STORED and getattr(self, n) != f.default]

    @property
    def label(self) -> str:
        return self.name or self.role

    def refusal(self, fault_and_remedy: str) -> InputError:
        return InputError(f"The argument '{self.label}' {fault_and_remedy}.")

    @property
    def bound(self) -> int | None:
        """What its elements must have room for."""
        return self.modulus or self.below

    @property
    def element_size(self) -> int:
        return self.element_bytes or next(n for n in (1, 2, 4, 8) if (self.bound or 0) <= 256**n)

    @property
    def is_secret(self) -> bool:
        return self.role in SECRETS and not self.public

    @property
    def has_boolean_shares(self) -> bool:
        return not (self.share or (self.modulus and self.shares != 1))

    def share_count(self, option: int) -> int:
        return option if isinstance(self.shares, str) else self.shares

    def size(self, option: int) -> int:
        return self.bytes * self.share_count(option)
