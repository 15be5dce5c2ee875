"""How to run a user's firmware. A trace file keeps this, so it names no file to read or to run."""

import re
from itertools import accumulate, pairwise
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from masklab.chip import CHIP, CHIPS
from masklab.errors import InputError, nearest
from masklab.targets.own.argument import (
    FOLLOWS_OPTION,
    MAX_BUFFER_BYTES,
    PYTHON_KEYS,
    SECRETS,
    SYMBOL,
    Argument,
    matching,
)
from masklab.targets.waiver import Waiver
from masklab.validation import INTERNAL, NUMBER, Options, one_of

MAX_ARGUMENTS, MAX_WAIVERS = 32, 256
#: The limit for key, plaintext and ciphertext, each of which is stored with every trace.
MAX_TEXT_BYTES = 8192
#: What one serial command of our harness takes.
MAX_COMMAND_WORDS = 62

Signature = Annotated[
    str,
    matching(
        rf"{SYMBOL}\s*(\(\s*({SYMBOL}\s*(,\s*{SYMBOL}\s*)*)?\))?",
        'Give a function, or a function with names of arguments, as in "encrypt(out, key)".',
    ),
]


class Stretch(NamedTuple):
    argument: Argument
    #: Its bytes among those of its role.
    place: slice


class Layout(Options):
    call: Signature | None = None
    setup: Signature | None = None
    simpleserial: Annotated[str, one_of("1.1", "2.1")] | None = None
    chip: Annotated[str, one_of(*CHIPS)] = CHIP.name
    argument: tuple[Argument, ...] = Field((), max_length=MAX_ARGUMENTS)
    #: Any more in one run is an endless loop.
    max_cycles: Annotated[int, NUMBER] = Field(20_000_000, ge=100, le=10**9)
    waive: tuple[Waiver, ...] = Field((), max_length=MAX_WAIVERS)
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
        for argument in (self.argument[index] for index in self.outputs):
            if argument.share and not argument.join:
                raise argument.refusal("is the output too. Give it join, or add a ciphertext")
        return self

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A capture resumes only with equal settings, and a file may be older than a key."""
        unused = {"chip": self.chip == CHIP.name, "waive": not self.waive}
        return {key: value for key, value in dump(self).items() if not unused.get(key)}

    def _check_serial(self) -> None:
        if self.setup or self.is_linked:
            raise InputError("A SimpleSerial image sets itself up. Give only elf or hex.")
        for argument in self.argument:
            if argument.role in ("scratch", "integer"):
                raise InputError(f"SimpleSerial takes no {argument.role}. Drop that argument.")
            if argument.field_of or argument.passed != "pointer":
                raise argument.refusal("is sent over the serial line. Drop field_of and pass")
            if argument.symbol and argument.role != "random":
                raise InputError("In a SimpleSerial image only the role random takes a symbol.")
            if self.simpleserial == "1.1" and isinstance(argument.command, tuple):
                raise InputError("SimpleSerial 1.1 has no subcommands. Give a letter.")

    def _check_calls(self) -> None:
        passed = [index for _, indices in self.calls() for index in indices]
        for index, argument in enumerate(self.argument):
            if index not in passed and self._is_a_parameter(argument):
                raise InputError(
                    f"No function gets the argument '{argument.label}'. Pass it, or drop it."
                )
            if argument.passed == "value" and argument.bytes and passed.count(index) > 1:
                raise argument.refusal(
                    'is passed by value twice. Name each function\'s arguments, as in "f(key)"'
                )
            if argument.passed == "return" and index in passed:
                raise argument.refusal("is returned. Leave it out of the function's brackets")
            if argument.field_of:
                struct = self.argument[self.index_of(argument.field_of)]
                if struct.role not in ("scratch", "constant") or struct.field_of:
                    raise argument.refusal(
                        'must be a field of an argument of the role "scratch" or "constant" that '
                        "is "
                        "no field itself"
                    )
        if len(returned := [each for each in self.argument if each.passed == "return"]) > 1:
            raise returned[1].refusal("is a second return value. Keep one")

    @staticmethod
    def _is_a_parameter(argument: Argument) -> bool:
        return not (argument.symbol or argument.field_of or argument.passed == "return")

    def calls(self) -> list[tuple[str, list[int]]]:
        """The set-up function, if any, and the traced one, each with its arguments' indices."""
        calls, every = [], [i for i, each in enumerate(self.argument) if self._is_a_parameter(each)]
        for signature in filter(None, (self.setup, self.call)):
            function, *names = re.findall(SYMBOL, signature)
            calls.append((function, list(map(self.index_of, names)) if "(" in signature else every))
        return calls

    def index_of(self, name: str) -> int:
        names = [argument.label for argument in self.argument]
        if name not in names:
            raise InputError(f"There is no argument '{name}'. {nearest(name, names)}")
        if names.count(name) > 1:
            raise InputError(f"Several arguments are called '{name}'. Give each a name.")
        return names.index(name)

    def bytes_of(self, role: str) -> int:
        return sum(argument.bytes for argument in self.argument if argument.role == role)

    @property
    def secrets(self) -> list[Stretch]:
        """The arguments that make up the key and the plaintext."""
        return [each for role in SECRETS for each in self.stretches(role)]

    def stretches(self, role: str) -> list[Stretch]:
        arguments = [argument for argument in self.argument if argument.role == role]
        ends = accumulate(argument.bytes for argument in arguments)
        return [
            Stretch(argument, slice(end - argument.bytes, end))
            for argument, end in zip(arguments, ends, strict=True)
        ]

    def with_role(self, role: str) -> list[int]:
        return [index for index, argument in enumerate(self.argument) if argument.role == role]

    @property
    def outputs(self) -> list[int]:
        """A function with no ciphertext works in place."""
        in_place = [i for i in self.with_role("plaintext") if self.argument[i].passed == "pointer"]
        return self.with_role("ciphertext") or (in_place if self.call else [])

    @property
    def command_words(self) -> tuple[int, int]:
        """The words of the key and of the block, if our harness is to share them."""
        key, block = self.bytes_of("key"), max(self.bytes_of("plaintext"), self.output_bytes)
        return -(-max(key, 1) // 4), -(-max(block, 1) // 4)

    @property
    def is_shared_by_harness(self) -> bool:
        """Our harness makes plain Boolean shares of short inputs. The host makes all others."""
        is_plain = not any(argument.declared for argument in self.argument)
        return self.is_linked and is_plain and sum(self.command_words) <= MAX_COMMAND_WORDS

    @property
    def needs_python(self) -> bool:
        return any(getattr(each, key) for each in self.argument for key in PYTHON_KEYS)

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
        for struct in self.argument:
            fields = [each for each in self.argument if each.field_of == struct.label]
            fields.sort(key=lambda each: each.offset)
            for field, following in pairwise([*fields, None]):
                assert field
                end = field.offset + field.size(shares)
                if end > struct.size(shares):
                    raise field.refusal(
                        f"ends at byte {end} of '{struct.label}', which has "
                        f"{struct.size(shares)}. Mend offset or bytes"
                    )
                if following and end > following.offset:
                    raise field.refusal(f"overlaps '{following.label}'. Mend offset or bytes")
