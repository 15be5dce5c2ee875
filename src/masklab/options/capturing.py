"""The options that decide which traces are taken."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from masklab import ciphers
from masklab.ciphers.aead import Aead
from masklab.errors import InputError
from masklab.options.observing import ObservationOptions
from masklab.options.running import BOARD_ONLY, EMULATOR_ONLY
from masklab.options.shared_fields import Hex
from masklab.targets import DESCRIPTION_KEY
from masklab.validation import INTERNAL, NUMBER, one_of, sized_bytes

MAX_TRACES = 10**10
EQUAL_SHARES = "equal-vs-independent"
MAX_SITES = 256
Word = Annotated[int, Field(ge=0, lt=2**32)]


class CaptureOptions(ObservationOptions):
    traces: Annotated[int, NUMBER] = Field(
        ge=1, le=MAX_TRACES, description="How many traces to capture."
    )
    plan: Annotated[str, one_of("fixed-vs-random", "fixed-vs-fixed", EQUAL_SHARES, "random")] = (
        Field(
            "fixed-vs-random",
            description="fixed-vs-random or fixed-vs-fixed for TVLA, random for CPA. "
            "equal-vs-independent shows whether two shares meet, at any share count.",
        )
    )
    key: Hex | None = Field(None, description="The fixed key; by default drawn from the seed.")
    fixed: Hex | None = Field(None, description="The fixed input; by default drawn from the seed.")
    fixed2: Hex | None = Field(
        None,
        description="The second group's input under fixed-vs-fixed. Without it both groups are "
        "alike: a control that must not leak.",
    )
    vary: Annotated[str, one_of("plaintext", "key", "both")] = Field(
        "plaintext",
        description="What random traces draw afresh: plaintext, key or both. "
        "Some targets have another default.",
    )
    seed: Annotated[int, NUMBER] | None = Field(
        None, ge=0, lt=2**63, description="Fixes inputs, masks and noise; by default fresh."
    )
    noise: Annotated[float, NUMBER] = Field(
        1.0,
        ge=0,
        le=1e6,
        description="The emulator's noise: σ, in bits of weight. A fitted model has its own.",
    )
    samples_per_cycle: Annotated[int, NUMBER] = Field(
        4, ge=1, le=48, description="The scope's samples in a clock cycle; 1 or 4 on Lite and Pro."
    )
    stop_early: bool = Field(
        False, description="End most runs after the region; one in a batch is checked."
    )
    scope: Annotated[str, one_of("lite", "pro", "husky", "husky-plus")] | None = Field(
        None, description="The scope to plan a dry run for: lite, pro, husky or husky-plus."
    )
    #: Where emulated runs part and meet again, as `bench.alignment` has it; None if not yet known.
    aligned: Annotated[tuple[tuple[Word, Word | None, Word], ...] | None, INTERNAL] = Field(
        None, max_length=MAX_SITES
    )

    @model_validator(mode="after")
    def _check_inputs(self) -> Self:
        cipher, block = self.cipher, self.cipher.block_bytes
        if self.plants_shares:
            self._check_planting()
            self.__dict__["vary"] = "both"
        elif "vary" not in self.model_fields_set:
            # With one key, a public text that varies would show no leak of the key alone.
            has_public_text = self.resolved_target.public_bytes("plaintext")
            varies_both = has_public_text and cipher.key_bytes and self.plan == "fixed-vs-random"
            self.__dict__["vary"] = "both" if varies_both else cipher.usual_vary
        if not {"key": cipher.key_bytes, "plaintext": block}.get(self.vary, True):
            raise InputError(f"{self.target} has no {self.vary}, so nothing would vary. Drop vary.")
        if isinstance(cipher, Aead):
            most = cipher.part_units * cipher.unit_bytes - len(cipher.smn)
            if not 0 < block <= most:
                raise InputError(
                    f"A traced message has 1 to {most} bytes, without its tag; this has {block}."
                )
        for name, size in (("key", self.cipher.key_bytes), ("fixed", block), ("fixed2", block)):
            if getattr(self, name) is not None:
                sized_bytes(getattr(self, name), size, f"{name} value for {self.target}")
        cipher.require_valid(self.key, self.fixed)
        cipher.require_valid(None, self.fixed2)
        if self.profiling:
            ciphers.find_bitsliced(self.target, "Profiling")
            if self.decrypt:
                raise InputError("Profiling is for encryption. Drop --decrypt.")
        if self.fixed2 is not None and self.plan != "fixed-vs-fixed":
            raise InputError("fixed2 belongs to the plan fixed-vs-fixed. Drop it, or use that.")
        return self

    def _check_planting(self) -> None:
        if self.shares < 2 or not self.resolved_target.has_known_shares:
            raise InputError(
                f"The plan {EQUAL_SHARES} needs two shares or more. Give --shares, or the shares "
                "of the target file's arguments, or use the plan fixed-vs-random."
            )
        self.resolved_target.require_plantable()
        if self.profiling:
            raise InputError(f"A profile needs the true state. Drop the plan {EQUAL_SHARES}.")

    @property
    def plants_shares(self) -> bool:
        return self.plan == EQUAL_SHARES

    @property
    def message_bytes(self) -> int | None:
        return None if self.fixed is None else len(self.fixed)

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield from super()._idle_options()
        if self.bench == "emulator":
            yield ["clock", "scope"], "on the emulator"
            if not self.resolved_target.has_model:
                yield ["stop_early"], "on a target file, whose outputs only a whole run gives"
        if self.plan == "fixed-vs-fixed":
            yield ["vary"], "under the plan fixed-vs-fixed"
        if self.plan in ("random", EQUAL_SHARES):
            drawn = {"plaintext": ["fixed"], "key": ["key"], "both": ["key", "fixed"]}[self.vary]
            # An AEAD's fixed message still sets the length of all.
            kept = ["fixed"] if isinstance(self.cipher, Aead) else []
            yield (
                set(drawn) - set(kept),
                f"under the plan {self.plan}, which draws it for each trace",
            )

    def settings(self) -> dict[str, Any]:
        """The options that shape the traces on this bench, in JSON's types."""
        idle = BOARD_ONLY if self.bench == "emulator" else EMULATOR_ONLY
        optional = DESCRIPTION_KEY, "cflags", "fitted", "aligned", "without"
        unused = [name for name in optional if not getattr(self, name)]
        left_out = {"seed", "scope", "serial_number", *idle, *unused}
        # A board's traces keep a fitted model too, for the analysis.
        if self.bench != "emulator" and not self.fitted:
            left_out.add("leakage")
        settings = self.model_dump(mode="json", exclude=left_out)
        if self.bench == "emulator" and self.fitted:
            settings["samples_per_cycle"] = self.fitted.samples_per_cycle
        return settings
