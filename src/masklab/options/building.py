"""The options that decide which firmware is built."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from masklab.errors import InputError, nearest
from masklab.files import packaged
from masklab.options.shared_fields import DEFAULT_CLOCK, Clock
from masklab.targets import MAX_SHARES, TargetChoice
from masklab.validation import NUMBER, one_of

GADGETS = sorted(
    path.name for path in (packaged("firmware") / "masking").iterdir() if path.is_dir()
)

SOURCE_SUFFIXES = (".c", ".S", ".s", ".cpp", ".cc", ".cxx")


def _gadget(value: object) -> str:
    name = str(value).strip()
    if name.endswith(SOURCE_SUFFIXES):
        return name
    if name.lower() not in GADGETS:
        raise InputError(f"{nearest(name, GADGETS)} Or name a .c or .S file of your own.")
    return name.lower()


class BuildOptions(TargetChoice):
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

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        self.resolved_target.require_buildable(
            self.shares,
            profiling=bool(self.profiling),
            changes_code=bool(self.cflags) or self.gadget != "hardened",
        )
        return self

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield from super()._idle_options()
        yield from self.resolved_target.idle_build_options(self.has_own_gadget)

    @property
    def has_own_gadget(self) -> bool:
        return self.gadget not in GADGETS

    @property
    def has_own_code(self) -> bool:
        """Code that we cannot vouch for, which includes ours under other compiler flags."""
        return self.resolved_target.is_users_code or self.has_own_gadget or bool(self.cflags)

    @property
    def plants_shares(self) -> bool:
        """Whether the shares are replaced, for the plan equal-vs-independent."""
        return False

    @property
    def label(self) -> str:
        """A short name for the build, fit for a file's name."""
        gadget = "own" if self.has_own_gadget else self.gadget
        return self.resolved_target.build_label(self.shares, gadget)
