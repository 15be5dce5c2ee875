"""Every option of the firmware, the benches and a capture: its range, default and help."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from masklab import _native, ciphers
from masklab.ciphers.aead import Aead
from masklab.ciphers.base import Cipher
from masklab.errors import InputError, nearest
from masklab.files import expand_home, packaged
from masklab.own import target_file
from masklab.own.layout import MAX_SHARES, Layout
from masklab.own.model import OwnCipher
from masklab.validation import (
    INTERNAL,
    NUMBER,
    Options,
    hex_bytes,
    normal_name,
    one_of,
    sized_bytes,
)

DEFAULT_CLOCK = 7_372_800
MAX_AEAD_BYTES = 4096
MAX_TRACES = 10**10
GADGETS = sorted(
    path.name for path in (packaged("firmware") / "masking").iterdir() if path.is_dir()
)

SOURCE_SUFFIXES = (".c", ".S", ".s")

EMULATOR_ONLY = ("rng_period", "leakage", "noise", "weights")
BOARD_ONLY = ("clock", "samples_per_cycle")

Hex = Annotated[bytes, BeforeValidator(hex_bytes), PlainSerializer(bytes.hex, when_used="json")]


def _target(value: object) -> str:
    name = str(value).strip()
    return name if target_file.is_named_by(name) else ciphers.find(name).name


def _gadget(value: object) -> str:
    name = str(value).strip()
    if name.endswith(SOURCE_SUFFIXES):
        return name
    if name.lower() not in GADGETS:
        raise InputError(f"{nearest(name, GADGETS)} Or name a .c or .S file of your own.")
    return name.lower()


def require_aead_size(data: bytes, name: str) -> None:
    if len(data) > MAX_AEAD_BYTES:
        raise InputError(
            f"The {name} has {len(data):,} bytes. The firmware holds {MAX_AEAD_BYTES:,} at most."
        )


def _hertz(value: object) -> object:
    in_megahertz = isinstance(value, str) and re.fullmatch(
        r"\s*(\d+\.?\d*)\s*mhz\s*", value.lower()
    )
    return round(float(in_megahertz[1]) * 1e6) if in_megahertz else value


def _weights(value: object) -> object:
    if isinstance(value, str):
        value = dict(item.partition("=")[::2] for item in value.split(",") if item.strip())
    if not isinstance(value, dict):
        raise InputError("Give a weight for each component to change, as in alu=2,register=0.")
    weights = {normal_name(str(name)): weight for name, weight in value.items()}
    for name in weights.keys() - set(_native.COMPONENTS):
        raise InputError(f"There is no component '{name}'. {nearest(name, _native.COMPONENTS)}")
    return weights


Clock = Annotated[
    int,
    Field(ge=4_000_000, le=24_000_000, description="The board's clock, in Hz: 4 to 24 MHz."),
    NUMBER,
    BeforeValidator(_hertz),
]
SerialNumber = Annotated[str | None, Field(description="Which scope, if several are plugged in.")]


class BuildOptions(Options):
    target: Annotated[str, BeforeValidator(_target)] = Field(
        description="The cipher, such as pyjamask128, or the path of a target file."
    )
    #: What a target file says. A trace file holds it, and so needs no target file.
    layout: Annotated[Layout | None, INTERNAL] = None
    shares: Annotated[int, NUMBER] = Field(
        2, ge=1, le=MAX_SHARES, description="From 1 (unmasked) to 128."
    )
    gadget: Annotated[str, BeforeValidator(_gadget)] = Field(
        "hardened",
        description=f"The masked AND and its companions: {', '.join(GADGETS)}; or a source file.",
    )
    cflags: str | None = Field(
        None, description="More compiler flags: for your own code, or else for the cipher's."
    )
    rng: Annotated[str, one_of("polling", "fast", "off")] = Field(
        "polling",
        description="polling waits for each random word, fast does not, off makes masks zero.",
    )
    clock: Clock = DEFAULT_CLOCK
    profiling: Annotated[str, one_of("reveal-masks")] | None = Field(
        None,
        description="With reveal-masks, the firmware tells the host its masks, to train templates.",
    )

    @model_validator(mode="before")
    @classmethod
    def _read_target_file(cls, values: dict[str, Any]) -> dict[str, Any]:
        name = str(values.get("target", "")).strip()
        if not target_file.is_named_by(name):
            return values | {"layout": None} if "layout" in values else values
        if values.get("layout"):
            return values
        layout = target_file.read(expand_home(name))
        shares = {"shares": layout.fixed_shares} if layout.fixed_shares else {}
        return shares | values | {"layout": layout}

    @model_validator(mode="after")
    def _check_own_code(self) -> Self:
        if not (layout := self.layout):
            return self
        if layout.fixed_shares not in (None, self.shares):
            raise InputError(
                f"{self.target} has {layout.fixed_shares} shares. Drop --shares, or write "
                'shares = "SHARES" in it.'
            )
        layout.require_fit(self.shares)
        if self.profiling:
            raise InputError("Profiling is for masklab's own ciphers. Drop it.")
        if not layout.is_linked and (self.cflags or self.gadget != "hardened"):
            raise InputError(f"{self.target} names an ELF, which is built. Drop cflags and gadget.")
        return self

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield from super()._idle_options()
        if layout := self.layout:
            if not self.has_own_gadget:
                yield ["gadget"], "on a target file"
            if not layout.is_linked and all(each.shares == 1 for each in layout.argument):
                yield ["shares"], 'on an ELF with no argument of shares = "SHARES"'

    @property
    def has_own_gadget(self) -> bool:
        return self.gadget not in GADGETS

    @property
    def has_own_code(self) -> bool:
        """Code that we cannot vouch for, which includes ours under other compiler flags."""
        return bool(self.layout or self.has_own_gadget or self.cflags)

    @property
    def label(self) -> str:
        """Short, and fit for a file's name."""
        gadget = "own" if self.has_own_gadget else self.gadget
        return f"{self.bare_cipher.label}-{self.shares}" + f"-{gadget}" * (not self.layout)

    @property
    def bare_cipher(self) -> Cipher:
        return OwnCipher(self.target, self.layout) if self.layout else ciphers.find(self.target)


class BenchOptions(BuildOptions):
    bench: Annotated[str, one_of("emulator", "chipwhisperer")] = Field(
        "emulator", description="Where the firmware runs: emulator or chipwhisperer."
    )
    serial_number: SerialNumber = None
    rng_period: Annotated[int, NUMBER] = Field(
        8, ge=0, le=1000, description="Cycles that the emulated RNG takes for a word."
    )
    nonce: Hex | None = Field(
        None, description="An AEAD's nonce; in a capture, one for all traces."
    )
    ad: Hex | None = Field(None, description="An AEAD's associated data.")
    smn: Hex | None = Field(
        None, description="A secret message number to encrypt; in a capture, one for all traces."
    )
    with_smn: bool = Field(
        False, description="There is an SMN: the data to decrypt starts with it, encrypted."
    )

    @model_validator(mode="after")
    def _check_aead(self) -> Self:
        cipher = self.bare_cipher
        if not isinstance(cipher, Aead):
            if self.nonce is not None or self.ad is not None:
                raise InputError(
                    f"{self.target} is a block cipher. Drop nonce and ad, or choose an AEAD."
                )
        elif self.nonce is not None:
            sized_bytes(self.nonce, len(cipher.nonce), f"nonce for {self.target}")
        if self.smn or self.with_smn:
            if not (isinstance(cipher, Aead) and cipher.smn_bytes):
                raise InputError(f"{self.target} takes no SMN. Drop smn and with_smn.")
            if self.smn:
                sized_bytes(self.smn, cipher.smn_bytes, f"SMN for {self.target}")
        require_aead_size(self.ad or b"", "associated data")
        if (
            self.bench != "emulator"
            and self.layout
            and self.layout.call
            and not self.layout.is_linked
        ):
            raise InputError(
                f"A board cannot call into an ELF. In {self.target} name sources, or a "
                "SimpleSerial image."
            )
        return self

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield from super()._idle_options()
        if self.bench != "emulator":
            yield EMULATOR_ONLY, "on a board"
        else:
            yield ["serial_number", "samples_per_cycle"], "on the emulator"
        if self.rng == "fast":
            yield ["rng_period"], "with the RNG fast, which is always ready"

    @property
    def message_bytes(self) -> int | None:
        """Of an AEAD's messages, if not one block."""
        return None

    @property
    def cipher(self) -> Cipher:
        cipher = self.bare_cipher
        if not isinstance(cipher, Aead):
            return cipher
        smn = self.smn or bytes(cipher.smn_bytes * self.with_smn)
        return cipher.bound(self.nonce, self.ad or b"", self.message_bytes, smn)


class CaptureOptions(BenchOptions):
    traces: Annotated[int, NUMBER] = Field(
        ge=1, le=MAX_TRACES, description="How many traces to capture."
    )
    plan: Annotated[str, one_of("fixed-vs-random", "fixed-vs-fixed", "random")] = Field(
        "fixed-vs-random",
        description="fixed-vs-random or fixed-vs-fixed for TVLA, random for CPA.",
    )
    region: str = Field("all", description="What to record, such as round1.sbox or round1..round2.")
    key: Hex | None = Field(None, description="The fixed key; by default drawn from the seed.")
    fixed: Hex | None = Field(None, description="The fixed input; by default drawn from the seed.")
    fixed2: Hex | None = Field(
        None,
        description="The second group's input under fixed-vs-fixed. Without it both groups are "
        "alike: a control that must not leak.",
    )
    vary: Annotated[str, one_of("plaintext", "key", "both")] = Field(
        "plaintext", description="What random traces draw afresh: plaintext, key or both."
    )
    decrypt: bool = Field(False, description="Trace decryption; the input is the ciphertext.")
    seed: Annotated[int, NUMBER] | None = Field(
        None, ge=0, lt=2**63, description="Fixes inputs, masks and noise; by default fresh."
    )
    leakage: Annotated[str, one_of("transition", "value")] = Field(
        "transition", description="The emulator's leakage model: transition or value."
    )
    noise: Annotated[float, NUMBER] = Field(
        1.0, ge=0, le=1e6, description="The emulator's noise: σ, in bits of weight."
    )
    weights: Annotated[
        dict[str, Annotated[float, NUMBER, Field(ge=-100, le=100)]], BeforeValidator(_weights)
    ] = Field({}, description="Changes to the model's weights, as in alu=2,register=0.")
    samples_per_cycle: Annotated[int, NUMBER] = Field(
        4, ge=1, le=48, description="The scope's samples in a clock cycle; 1 or 4 on Lite and Pro."
    )
    stop_early: bool = Field(
        False, description="End most runs after the region; one in a batch is checked."
    )
    scope: Annotated[str, one_of("lite", "pro", "husky", "husky-plus")] | None = Field(
        None, description="The scope to plan a dry run for: lite, pro, husky or husky-plus."
    )

    @model_validator(mode="after")
    def _check_inputs(self) -> Self:
        cipher, block = self.cipher, self.cipher.block_bytes
        if "vary" not in self.model_fields_set:
            self.__dict__["vary"] = cipher.usual_vary
        if not {"key": cipher.key_bytes, "plaintext": block}.get(self.vary, True):
            raise InputError(f"{self.target} has no {self.vary}, so nothing would vary. Drop vary.")
        if isinstance(cipher, Aead) and not 0 < block <= (
            most := cipher.part_units * cipher.unit_bytes - len(cipher.smn)
        ):
            raise InputError(
                f"A traced message has 1 to {most} bytes, without its tag; this has {block}."
            )
        for name, size in (("key", self.cipher.key_bytes), ("fixed", block), ("fixed2", block)):
            if getattr(self, name) is not None:
                sized_bytes(getattr(self, name), size, f"{name} value for {self.target}")
        if self.profiling:
            ciphers.find_bitsliced(self.target, "Profiling")
            if self.decrypt:
                raise InputError("Profiling is for encryption. Drop --decrypt.")
        if self.fixed2 is not None and self.plan != "fixed-vs-fixed":
            raise InputError("fixed2 belongs to the plan fixed-vs-fixed. Drop it, or use that.")
        return self

    @property
    def message_bytes(self) -> int | None:
        return None if self.fixed is None else len(self.fixed)

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield from super()._idle_options()
        if self.bench == "emulator":
            yield ["clock", "scope"], "on the emulator"
            if self.layout:
                yield ["stop_early"], "on a target file, whose outputs only a whole run gives"
        if self.plan == "fixed-vs-fixed":
            yield ["vary"], "under the plan fixed-vs-fixed"
        if self.plan == "random":
            drawn = {"plaintext": ["fixed"], "key": ["key"], "both": ["key", "fixed"]}[self.vary]
            # An AEAD's fixed message still sets the length of all.
            kept = ["fixed"] if isinstance(self.cipher, Aead) else []
            yield set(drawn) - set(kept), "under the plan random, which draws it for each trace"

    def settings(self) -> dict[str, Any]:
        """Those that shape the traces on this bench, in JSON's types."""
        idle = BOARD_ONLY if self.bench == "emulator" else EMULATOR_ONLY
        unused = (name for name in ("layout", "cflags") if not getattr(self, name))
        left_out = {"seed", "scope", "serial_number", *idle, *unused}
        return self.model_dump(mode="json", exclude=left_out)

    def component_weights(self) -> list[float]:
        transitions = float(self.leakage == "transition")
        return [
            self.weights.get(name, 1.0 if name == "value" else transitions)
            for name in _native.COMPONENTS
        ]
