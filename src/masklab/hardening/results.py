"""What `harden` is asked, and what it returns. `as_dict` gives what `--json` prints."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from masklab.assess.results import Finding, TvlaResult, plain
from masklab.errors import InputError
from masklab.options import MAX_TRACES, BenchOptions
from masklab.options.leakage import LeakageOptions
from masklab.result import Result
from masklab.validation import NUMBER, one_of
from masklab.verification.results import VerifyResult


class HardenRequest(LeakageOptions, BenchOptions):
    compiler: Annotated[str, one_of("gcc", "clang")] = Field(
        "gcc", description="What turns C into assembly: gcc or clang."
    )
    traces: Annotated[int, NUMBER] = Field(
        10_000,
        ge=1000,
        le=MAX_TRACES,
        description="How many traces without noise check the result.",
    )
    seconds: Annotated[float, NUMBER] = Field(
        5, gt=0, le=1e7, description="How long verify may search the result."
    )

    @model_validator(mode="after")
    def _check_request(self) -> Self:
        if self.bench != "emulator":
            raise InputError("Hardening follows the emulator's model, and no board. Drop bench.")
        if self.shares < 2 or not self.resolved_target.has_known_shares:
            raise InputError(
                f"{self.target} declares no shares to keep apart. Give its arguments shares = 2 "
                "or more."
            )
        if self.rng == "off":
            raise InputError("Without masks nothing can be kept apart. Drop --rng off.")
        return self

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield from super()._idle_options()
        yield ["clock"], "on the emulator"


@dataclass(frozen=True)
class Unmended(Finding):
    """A leak that is left, at the line of the original source."""

    remedy: str = ""


@dataclass(frozen=True)
class HardenResult(Result):
    #: The new target file; None if a leak is left, and nothing was written.
    target: Path | None
    #: "secure" if that is proved; else "none-detected" or "inconclusive" by the test; or "leak".
    verdict: str
    #: Modelled, of one run.
    cycles_before: int
    cycles: int
    #: The random inputs on which old and new code gave the same outputs.
    compared: int
    proof: VerifyResult = field(repr=False)
    tvla: TvlaResult = field(repr=False)
    findings: list[Unmended]
    warnings: list[str]

    def as_dict(self) -> dict[str, Any]:
        summary = {
            name: getattr(self, name)
            for name in ("verdict", "cycles_before", "cycles", "compared", "warnings")
        }
        return summary | {
            "origin": "modelled",
            "target": self.target and str(self.target),
            "proof": self.proof.as_dict(),
            "tvla": self.tvla.as_dict(),
            "findings": plain([asdict(each) for each in self.findings]),
        }
