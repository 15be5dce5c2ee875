"""What a report holds."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from masklab.assess.results import LEAK, NONE_DETECTED, OrderTest, TvlaResult, Walk, plain, worst
from masklab.attacks.results import CpaResult, Disclosure
from masklab.bench.operations import Cost
from masklab.result import Result
from masklab.traces.base import Info
from masklab.verification.claims import Claim
from masklab.verification.results import VerifyResult
from masklab.version import __version__

PRODUCTS = HTML, JSON, ARCHIVE = "report.html", "results.json", "report.npz"
EXPECTED = "expected leak"
#: Ciphers are compared by these measures, each with its label.
MEASURES = {
    "cycles": "cycles",
    "cycles_per_byte": "cycles for a byte of the block",
    "ands": "masked ANDs of words",
    "random_words": "random words",
    "ram_bytes": "RAM, bytes",
    "code_bytes": "code, bytes",
}


def _with_setup(result: TvlaResult | CpaResult | None) -> dict[str, Any] | None:
    return result.as_dict() | {"setup": plain(result.info.summary())} if result else None


@dataclass(frozen=True)
class Run(Result):
    name: str
    tvla: TvlaResult | None
    cpa: CpaResult | None
    #: Runs that differ in their share count alone have the same series.
    series: str = ""
    disclosure: Disclosure | None = None
    #: Under the plan equal-vs-independent: the test of each step. `tvla` is the worst of them.
    walk: Walk | None = None
    #: In a campaign: what its firmware claims, and what `verify` made of that on the emulator.
    claim: Claim | None = None
    proof: VerifyResult | None = None

    @property
    def info(self) -> Info:
        result = self.tvla or self.cpa
        assert result is not None
        return result.info

    @property
    def warnings(self) -> list[str]:
        results = [self.tvla, *(self.walk.steps.values() if self.walk else ()), self.cpa]
        return list(dict.fromkeys(note for each in results if each for note in each.warnings))

    def _shown(self, test: OrderTest) -> str:
        """The test's verdict, but a leak that the claim allows is called expected."""
        is_expected = self.claim and self.tvla and self.claim._expects(self.tvla, test)
        return EXPECTED if is_expected else test.verdict

    @property
    def _is_attack_expected(self) -> bool:
        has_key = self.cpa and self.cpa._gives_key
        return bool(
            has_key and self.cpa and self.claim and self.claim._expects_order(self.cpa.order)
        )


@dataclass(frozen=True)
class Control:
    kind: str
    #: The run whose setup it has.
    run: str
    must_leak: bool
    tvla: TvlaResult

    @property
    def passed(self) -> bool:
        return self.tvla.verdict == (LEAK if self.must_leak else NONE_DETECTED)

    @property
    def failure(self) -> str:
        if self.must_leak:
            outcome = "did not leak"
        elif self.tvla.verdict == LEAK:
            outcome = "leaked"
        else:
            outcome = f"was inconclusive: {str(self.tvla.tests[0].reason).rstrip('.')}"
        return f"the control '{self.kind}' {outcome} ({self.run})"


@dataclass(frozen=True)
class Costed:
    #: Builds that differ in their share count alone have the same series.
    series: str
    #: The options of its build, in JSON's types.
    _setup: dict[str, Any] = field(repr=False, hash=False)
    compiler: str
    cost: Cost
    _block_bytes: int = field(repr=False)

    @property
    def shares(self) -> int:
        return self._setup["shares"]

    @property
    def _measures(self) -> dict[str, float]:
        per_byte = self.cost.cycles / self._block_bytes
        values = vars(self.cost) | {"cycles_per_byte": per_byte}
        return {name: values[name] for name in MEASURES}

    def as_dict(self) -> dict[str, Any]:
        return {
            "series": self.series,
            **self._setup,
            "compiler": self.compiler,
            "origin": self.cost.origin,
            "instructions": self.cost.instructions,
            **self._measures,
        }


@dataclass(frozen=True)
class Report(Result):
    title: str
    folder: Path
    runs: list[Run]
    controls: list[Control]
    costs: list[Costed] = field(default_factory=list)
    #: What the config asked for and could not have.
    notes: list[str] = field(default_factory=list)

    @property
    def html(self) -> Path:
        return self.folder / HTML

    @property
    def json(self) -> Path:
        return self.folder / JSON

    @property
    def verdict(self) -> str | None:
        """The worst of the runs' verdicts; None if TVLA did not run."""
        verdicts = [run.tvla.verdict for run in self.runs if run.tvla]
        return worst(verdicts) if verdicts else None

    @property
    def _claims(self) -> list[Claim]:
        """One for each firmware."""
        return list(dict.fromkeys(run.claim for run in self.runs if run.claim))

    def _runs_of(self, claim: Claim) -> list[Run]:
        return [run for run in self.runs if run.claim == claim]

    @property
    def test_labels(self) -> list[str]:
        tests = [test for run in self.runs if run.tvla for test in run.tvla.tests]
        tests.sort(key=lambda test: (test.kind != "univariate", test.kind, test.order))
        return list(dict.fromkeys(test.label for test in tests))

    @property
    def _cost_series(self) -> dict[str, list[Costed]]:
        series: dict[str, list[Costed]] = {point.series: [] for point in self.costs}
        for point in sorted(self.costs, key=lambda point: point.shares):
            series[point.series].append(point)
        return series

    @property
    def _cost_origin(self) -> str:
        return " or ".join(sorted({point.cost.origin for point in self.costs}))

    @property
    def warnings(self) -> list[str]:
        return self.notes + [f"{run.name}: {note}" for run in self.runs for note in run.warnings]

    def as_dict(self) -> dict[str, Any]:
        return {
            "masklab": __version__,
            "title": self.title,
            "report": str(self.html),
            "results": str(self.json),
            "verdict": self.verdict,
            "runs": [
                {
                    "name": run.name,
                    "claim": run.claim and run.claim.as_dict(),
                    "proof": run.proof and run.proof.as_dict(),
                    "tvla": _with_setup(run.tvla),
                    "walk": run.walk and run.walk.as_dict(),
                    "cpa": _with_setup(run.cpa),
                    "disclosure": run.disclosure and vars(run.disclosure),
                }
                for run in self.runs
            ],
            "controls": [
                {"kind": c.kind, "run": c.run, "passed": c.passed, "tvla": _with_setup(c.tvla)}
                for c in self.controls
            ],
            "costs": [point.as_dict() for point in self.costs],
            "warnings": self.warnings,
        }
