"""What an assessment returns. `as_dict` gives what `--json` prints."""

import math
import sys
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.assess.test_suite import Sample, TvlaOptions
from masklab.result import Result
from masklab.stats.inputs import Floats
from masklab.toolchain.listing import Place
from masklab.traces.base import Info, Regroup

LEAK, NONE_DETECTED, INCONCLUSIVE = "leak", "none-detected", "inconclusive"
CONTROL_FLOW = "control_flow"
#: The components of the findings that no t-test makes.
HAZARDS = {
    CONTROL_FLOW: "control flow depends on data",
    "address": "address depends on a secret",
    "rng": "RNG read before it is ready",
}
#: Why something that differs between traces is no leak.
PUBLIC, WAIVED, MASKED = "public", "waived", "masked"
#: Flat indices into a test's curve, the strongest first.
LeakingSamples = NDArray[np.intp]


def plain(value: Any) -> Any:
    """Make a value fit for strict JSON: NaN becomes null, and infinity the largest number."""
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else math.copysign(sys.float_info.max, value)
    return value


@dataclass(frozen=True)
class OrderTest:
    #: "univariate", "bivariate", "multivariate" or "chi2".
    kind: str
    label: str
    #: The order is 0 for χ².
    order: int
    #: The largest |t|, and the sample or samples where it is.
    max_t: float
    sample: Sample
    threshold: float
    verdict: str
    #: Whether both halves of the traces pass 4.5 at one sample, with one sign.
    two_halves: str
    #: The smallest leak that the test catches with 90% power; docs/verdicts.md gives the units.
    detectable_effect: float | None
    #: Why the verdict is inconclusive.
    reason: str | None = None


@dataclass(frozen=True)
class Finding:
    """A leak. What cannot be known is None."""

    t: float | None
    order: int
    sample: Sample | None
    region: str | None
    file: str | None = None
    line: int | None = None
    address: int | None = None
    instruction: str | None = None
    #: The strongest of the line's leaking `components`; for "register", `register` names it.
    component: str | None = None
    components: tuple[str, ...] = ()
    register: str | None = None
    #: The instruction whose value it met; for a bivariate leak, that of the first sample.
    earlier: Place | None = None
    #: The leaking samples that it stands for.
    repeats: int = 1
    #: A measured leak's line is known only from its cycle.
    approximate: bool = False
    #: As in "encrypt+0x1a", which stands in for the line of an ELF with no debug data.
    symbol: str | None = None
    #: The calls that led to the instruction, the innermost first.
    callers: tuple[Place, ...] = ()
    #: The line inside the assembler macro that the instruction came from, if it came from one.
    macro: Place | None = None
    #: Under the plan equal-vs-independent: the indices of two shares that meet there.
    shares: tuple[int, int] | None = None
    #: If the instruction is a library's: where it lies. `file` and `line` are then its caller's.
    library: Place | None = None

    @property
    def where(self) -> str:
        if self.address is None:
            return ""
        place = Place(self.address, None, self.file, self.line, self.symbol)
        return f"≈ {place}" if self.approximate else str(place)

    @property
    def cause(self) -> str:
        component = self.component or ""
        return f"register {self.register}" if self.register else HAZARDS.get(component, component)


@dataclass(frozen=True)
class SetApart(Finding):
    """Something that differs between traces, and does not count against the verdict."""

    #: "public", "waived" or "masked".
    kind: str = PUBLIC
    reason: str = ""

    @classmethod
    def of(cls, finding: Finding, kind: str, reason: str) -> "SetApart":
        return cls(**vars(finding), kind=kind, reason=reason)

    @property
    def cause(self) -> str:
        return {CONTROL_FLOW: "branch", "address": "address"}.get(
            self.component or "", super().cause
        )


@dataclass(frozen=True)
class Coverage:
    """Under the plan equal-vs-independent, the groups differ only up to an AND or a refresh."""

    #: Instructions that handle a share before that, and all that touch one.
    covered: int
    instructions: int

    def __str__(self) -> str:
        return f"{self.covered:,} of the {self.instructions:,} instructions that touch a share"


class Capture(NamedTuple):
    """One of the files or live captures that were tested together."""

    info: Info
    traces: int


class ListedLine(NamedTuple):
    place: Place
    source: str
    finding: Finding | None


@dataclass(frozen=True)
class TvlaResult(Result):
    name: str
    info: Info = field(repr=False)
    engine: str
    options: TvlaOptions = field(repr=False)
    #: The traces in the fixed group and in the random one; or with equal and independent shares.
    counts: tuple[int, int]
    tests: list[OrderTest]
    #: What the tests found, the strongest first.
    _leaks: list[Finding] = field(repr=False)
    warnings: list[str]
    #: What the verdict cannot say, given its bench.
    caveat: str | None
    #: For each test: t by sample, by pair of samples, or alone.
    curves: list[Floats] = field(repr=False)
    #: Rows of trace count, threshold, and each test's largest |t|.
    history: Floats = field(repr=False)
    #: Rows of trace count, time, mean and variance.
    drift: Floats = field(repr=False)
    #: The code around the strongest leaks.
    listing: list[ListedLine] = field(default_factory=list, repr=False)
    #: Like `t`: what the emulator gives for the firmware of measured traces, if asked.
    simulated_t: Floats | None = field(default=None, repr=False)
    #: What the test could see, if its shares were planted and its firmware could be replayed.
    coverage: Coverage | None = None
    #: What depends on public values or on masks alone, and the leaks that are waived.
    set_apart: list[SetApart] = field(default_factory=list, repr=False)
    #: What a replay found in users' code; None if there was none.
    _hazards: list[Finding] | None = field(default=None, repr=False)
    #: The traces take different paths, and are not in step behind them.
    _is_blurred: bool = field(default=False, repr=False)
    _leaking: list[LeakingSamples] = field(default_factory=list, repr=False)
    #: Like `_leaking`: the samples that were set apart, if any were.
    _excused: list[LeakingSamples] = field(default_factory=list, repr=False)
    #: For each test: why it would not pass, even if its leaks were set apart.
    _reservations: list[str | None] = field(default_factory=list, repr=False)
    _captures: list[Capture] = field(default_factory=list, repr=False)
    #: What gave the groups of a specific test.
    _regroup: Regroup | None = field(default=None, repr=False, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_regroup": None}  # it cannot be pickled, and has done its work

    @property
    def findings(self) -> list[Finding]:
        return (self._hazards or []) + self._leaks

    @property
    def _code_verdict(self) -> str | None:
        if self._hazards is None:
            return None
        return LEAK if self._hazards else NONE_DETECTED

    @property
    def t(self) -> Floats:
        """The univariate t, shaped (orders, samples)."""
        return np.stack(self.curves[: self.options.order])

    @property
    def sample_numbers(self) -> NDArray[np.intp]:
        """For each sample of `t`, the file's number for it."""
        return self.info._axis.numbers(self.t.shape[1])

    @property
    def bivariate_t(self) -> Floats | None:
        """The t of each pair, shaped (samples, samples). It is NaN but for the upper triangle."""
        return self.curves[self.options.order] if self.options.bivariate else None

    @property
    def alpha(self) -> float:
        return self.options.alpha

    @property
    def verdict(self) -> str:
        """The worst of the tests' verdicts. A hazard is a leak too."""
        return LEAK if self._hazards else worst([test.verdict for test in self.tests])

    def _doubted(self, reason: str) -> "TvlaResult":
        tests = [replace(test, verdict=INCONCLUSIVE, reason=reason) for test in self.tests]
        return replace(self, tests=tests)

    def _doubted_unless_leak(self, reason: str) -> "TvlaResult":
        """No test passes, but what leaks still does."""
        tests = [
            test
            if test.verdict == LEAK
            else replace(test, verdict=INCONCLUSIVE, two_halves=INCONCLUSIVE, reason=reason)
            for test in self.tests
        ]
        reservations: list[str | None] = [each or reason for each in self._reservations]
        return replace(
            self, tests=tests, warnings=[*self.warnings, reason], _reservations=reservations
        )

    def as_dict(self) -> dict[str, Any]:
        summary = {
            "origin": self.info.origin,
            "engine": self.engine,
            "traces": sum(self.counts),
            "groups": self.counts,
            "samples": self.t.shape[1],
            "steps": self.info._capture.steps,
            "alpha": self.alpha,
            "specific": self.options.specific,
            "verdict": self.verdict,
            "caveat": self.caveat,
            "coverage": self.coverage and asdict(self.coverage),
            "tests": [asdict(test) for test in self.tests],
            "findings": [asdict(finding) for finding in self.findings],
            "set_apart": [asdict(each) for each in self.set_apart],
            "warnings": self.warnings,
        }
        return dict(plain(summary))


@dataclass(frozen=True)
class Walk:
    """Tests of equal against independent shares, with the shares planted anew for each step."""

    #: By the step's region.
    steps: dict[str, TvlaResult]
    #: Of all the steps together; None if the firmware's shares cannot be followed.
    coverage: Coverage | None

    @property
    def worst_step(self) -> TvlaResult:
        verdict = worst([step.verdict for step in self.steps.values()])
        alike = (step for step in self.steps.values() if step.verdict == verdict)
        return max(alike, key=lambda step: step.tests[0].max_t / step.tests[0].threshold)

    def as_dict(self) -> dict[str, Any]:
        return {
            "coverage": self.coverage and asdict(self.coverage),
            "steps": [{"region": name, **step.as_dict()} for name, step in self.steps.items()],
        }


def worst(verdicts: list[str]) -> str:
    return next((bad for bad in (LEAK, INCONCLUSIVE) if bad in verdicts), NONE_DETECTED)
