"""Weighs all that is known of one firmware against the order that it claims."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from masklab.assess.results import (
    INCONCLUSIVE,
    LEAK,
    NONE_DETECTED,
    WAIVED,
    Finding,
    OrderTest,
    TvlaResult,
    Walk,
)
from masklab.verification.results import VerifyResult

PROVED, HOLDS, BROKEN, UNTESTED = "proved", "holds", "broken", "untested"
SHOWN_LINES = 2


class Evidence(NamedTuple):
    """What runs of one firmware, in one region and under one leakage model, have shown."""

    #: Those that compare inputs. The others are in `walks`.
    tests: list[TvlaResult]
    walks: list[Walk]
    #: The order of each attack that found the key.
    attacks: list[int]
    proof: VerifyResult | None


class Limit(NamedTuple):
    """The firmware's order is no higher than this."""

    order: int
    cause: str


@dataclass(frozen=True)
class Claim:
    #: None if nothing says how the code is masked.
    order: int | None
    #: "proved", "holds", "broken" or "untested".
    status: str
    #: The highest order that the leaks which were found leave possible; None if none were.
    order_at_most: int | None
    #: All of it in plain words.
    sentence: str
    _shares: int = field(repr=False)
    #: What the sentence is about.
    _firmware: str = field(repr=False)
    _region: str = field(repr=False)

    @property
    def _label(self) -> str:
        """People would take "proved" for a pass, though order 0 protects nothing."""
        return "trivial" if self.order == 0 else self.status

    def _expects_order(self, order: int) -> bool:
        """Whether a leak that joins so many values leaves the claim as it is."""
        return self.order is not None and order > self.order

    def _expects(self, result: TvlaResult, test: OrderTest) -> bool:
        """Whether the test found a leak, and the claim allows it."""
        if test.verdict != LEAK or self.order is None:
            return False
        if result.info._capture.plants_shares:
            return test.order != 1 or self._expects_order(self._shares - 1)
        # χ² does not tell the order of what it finds.
        return self._expects_order(test.order) if test.order else self.status == PROVED

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def judge(firmware: str, order: int | None, shares: int, region: str, evidence: Evidence) -> Claim:
    # Of equal limits the first is named, and the proof's has the most exact lines.
    limit = min(_limits(evidence, shares), key=lambda limit: limit.order, default=None)
    opening = f"{firmware} claims order {order}"
    if order is None:
        status = UNTESTED
        sentence = f"{firmware} claims no order, since its shares are not declared. Give `claim`."
    elif limit and limit.order < order:
        status = BROKEN
        sentence = f"{opening}; {limit.cause}, so its order is at most {limit.order}."
    elif order == 0:
        status, sentence = PROVED, f"{opening}, which is no protection, so any leak is expected."
    elif evidence.proof and evidence.proof.order_at_least >= order:
        status = PROVED
        scope = "the whole run" if region == "all" else f"the region {region}"
        sentence = f"{opening}; that is proved for {scope}, in the emulator's leakage model."
    elif support := _support(evidence, order, shares):
        doubt = "; but verify could not prove it" if evidence.proof else ""
        status, sentence = HOLDS, f"{opening}; that holds so far: {support}{doubt}."
    else:
        status = UNTESTED
        sentence = f"{opening}; that is untested, {_lack(evidence, order, shares)}."
    results = [*evidence.tests, *(step for walk in evidence.walks for step in walk.steps.values())]
    if waived := [each for result in results for each in result.set_apart if each.kind == WAIVED]:
        sentence += f" The leaks{_at(waived)} are waived, and not counted."
    return Claim(order, status, limit and limit.order, sentence, shares, firmware, region)


def _at(findings: Iterable[Finding]) -> str:
    lines = dict.fromkeys(
        PurePosixPath(finding.where).name for finding in findings if finding.where
    )
    return f" at {' and '.join(list(lines)[:SHOWN_LINES])}" if lines else ""


def _limits(evidence: Evidence, shares: int) -> Iterator[Limit]:
    if (proof := evidence.proof) and proof.witness:
        probes = len(proof.witness)
        if proof._meeting:
            yield Limit(probes - 1, f"shares meet{_at([proof._meeting])}")
        else:
            seen = "a probe sees" if probes == 1 else f"{probes} probes together see"
            yield Limit(probes - 1, f"{seen} a secret{_at(proof.witness)}")
    steps = [step for walk in evidence.walks for step in walk.steps.values()]
    for result in (*evidence.tests, *steps):
        for hazard in (result._hazards or [])[:1]:
            yield Limit(0, f"{hazard.cause}{_at([hazard])}")
    for step in steps:
        if step.tests[0].verdict == LEAK:
            # One probe has two shares, and each of the others takes one more.
            yield Limit(shares - 2, f"shares meet{_at(_strongest(step, 1))}")
    for result in evidence.tests:
        for test in result.tests:
            if test.verdict == LEAK and test.order:
                place = _at(_strongest(result, test.order))
                yield Limit(test.order - 1, f"it leaks at order {test.order}{place}")
    for order in evidence.attacks:
        yield Limit(order - 1, f"CPA of order {order} finds its key")


def _strongest(result: TvlaResult, order: int) -> list[Finding]:
    return [finding for finding in result._leaks if finding.order == order][:1]


def _support(evidence: Evidence, order: int, shares: int) -> str | None:
    """Describes a test that passed, and that a flaw within that order could have failed."""
    for result in evidence.tests:
        # A specific test looks at one value, and a control at none.
        if _passes_up_to(result, order) and not (
            result.options.specific or result.info._capture.is_control
        ):
            traces = f"{sum(result.counts):,} {result.info.origin} traces"
            return f"{traces} show no leak up to that order"
    for walk in evidence.walks if order < shares else ():
        steps = list(walk.steps.values())
        if all(step.tests[0].verdict == NONE_DETECTED for step in steps):
            traces = f"{min(sum(step.counts) for step in steps):,} {steps[0].info.origin} traces"
            traces += f" of each of {len(steps)} steps" if steps[1:] else ""
            covered = f", which cover {walk.coverage}" if walk.coverage else ""
            return f"no two shares meet in {traces}{covered}"
    return None


def _passes_up_to(result: TvlaResult, order: int) -> bool:
    """Whether every set of so many samples was tested. Above two, no test does that."""
    passed = {(test.kind, test.order) for test in result.tests if test.verdict == NONE_DETECTED}
    needed = {1: {("univariate", 1)}, 2: {("univariate", 1), ("univariate", 2), ("bivariate", 2)}}
    return order in needed and needed[order] <= passed


def _lack(evidence: Evidence, order: int, shares: int) -> str:
    """Why nothing supports the claim, and what could."""
    steps = [step for walk in evidence.walks for step in walk.steps.values()]
    if any(result.verdict == INCONCLUSIVE for result in (*evidence.tests, *steps)):
        return "since a test was inconclusive"
    if order >= shares > 1:
        return f"and {shares} shares cannot give it"
    remedies = {1: "Test fixed against random inputs", 2: "Give order = 2 and bivariate = true"}
    if order < shares - 1 and order not in remedies:
        remedy = "Give more proof_seconds on the emulator"
    else:
        remedy = remedies.get(order, "Use the plan equal-vs-independent")
    return f"since no test that ran could have shown a flaw of that order. {remedy}"
