"""From t-values to verdicts and findings. In doubt, never "none-detected"."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from masklab.assess.results import (
    INCONCLUSIVE,
    LEAK,
    NONE_DETECTED,
    Finding,
    LeakingSamples,
    OrderTest,
)
from masklab.assess.screening.doubt import raised_threshold
from masklab.assess.screening.interleaving import beyond_the_bench
from masklab.assess.screening.screen import Screening
from masklab.assess.test_suite import Test
from masklab.stats.inputs import Floats
from masklab.traces.base import Info

TWO_HALVES_THRESHOLD = 4.5
#: In the smaller group, at order 1 and at the others. Below that, even a large t may be chance.
FEWEST_TRACES, FEWEST_ABOVE_ORDER_1 = 10, 50
#: Those that are listed before blame has found their lines.
FINDINGS_PER_TEST = 20
#: The cautious t differs a little from t by chance alone, so it need reach only this part of
#: the threshold.
CAUTION = 0.98
UNSTEADY_PART = 0.01
TOO_FEW = "too few traces: this test needs {:,} in each group"
POWERLESS = "too few traces: even a leak without noise could be missed"
UNRELIABLE = (
    "|t| passes the threshold, but with noise so coarse or skewed, or groups so unequal, chance "
    "could do that; take more traces, in equal groups and with more gain"
)


@dataclass
class Evidence:
    """What one test has found."""

    test: Test
    curve: Floats
    #: Gives the cautious curve, which is needed only where the other passes the threshold.
    cautious: Callable[[], Floats]
    #: The curves of the even and the odd traces, if both have both groups.
    halves: list[Floats]
    #: The traces of each group that the test's power rests on.
    counts: tuple[int, int]
    #: Tails so many times heavier than Gaussian ones take as many times the traces.
    tails: float
    #: The groups' means, for a test of order 1.
    means: tuple[Floats, Floats] | None = None
    #: Signs of a leak that the curve does not confirm.
    hints: list[str] = field(default_factory=list)


def traces_needed(order: int) -> int:
    """In each group, before silence means anything. Each order's moments settle more slowly."""
    return int(50 * 4 ** (order - 1))


def strength_of(curve: Floats) -> Floats:
    return np.nan_to_num(np.abs(curve), nan=-1.0, posinf=np.inf)


def peak(curve: Floats) -> tuple[float, int]:
    """The largest |t|, or 0 where no sample gives evidence, and its flat index."""
    strength = strength_of(curve)
    return max(float(strength.max()), 0.0), int(strength.argmax())


def judge(
    evidence: Evidence, limit: float, screening: Screening
) -> tuple[OrderTest, LeakingSamples]:
    test, curve, counts = evidence.test, evidence.curve, evidence.counts
    (max_t, index), needed = peak(curve), traces_needed(test.order or 2)
    effect = test.effect((counts[0] / evidence.tails, counts[1] / evidence.tails), limit)
    doubts = [doubt.reason for doubt in screening.doubts + screening.turns]
    leaking = _leaking(evidence, limit, screening) if max_t > limit else np.empty(0, np.intp)

    reason, fewest = None, FEWEST_TRACES if test.order == 1 else FEWEST_ABOVE_ORDER_1
    if min(counts) < (fewest if max_t > limit else needed):
        reason = TOO_FEW.format(needed)
    elif np.isnan(curve).all():
        reason = "no sample varies in both groups"
    elif not len(leaking):
        if doubts:
            reason = doubts[0]
        elif max_t > limit:
            reason = UNRELIABLE
        elif evidence.hints:
            reason = evidence.hints[0]
        elif effect is None:
            reason = POWERLESS
    verdict = INCONCLUSIVE if reason else LEAK if len(leaking) else NONE_DETECTED

    two_halves = _two_halves(evidence.halves, counts, needed)
    if verdict == INCONCLUSIVE and (doubts or max_t > limit):
        two_halves = INCONCLUSIVE
    sample = test.sample(curve, index)
    outcome = OrderTest(
        test.kind, test.label, test.order, max_t, sample, limit, verdict, two_halves, effect, reason
    )
    return outcome, leaking if verdict == LEAK else leaking[:0]


def reservation(evidence: Evidence, outcome: OrderTest, screening: Screening) -> str | None:
    """Why the test would not pass if nothing were over its threshold."""
    if min(evidence.counts) < (needed := traces_needed(outcome.order or 2)):
        return TOO_FEW.format(needed)
    doubts = (doubt.reason for doubt in screening.doubts + screening.turns)
    return next(doubts, POWERLESS if outcome.detectable_effect is None else None)


def _leaking(evidence: Evidence, limit: float, screening: Screening) -> LeakingSamples:
    """Those whose t neither the shape of the noise nor any doubt explains."""
    curve, limit = evidence.curve, raised_threshold(limit, screening.doubts)
    strength = strength_of(curve)
    stands = (strength > limit) & (strength_of(evidence.cautious()) > CAUTION * limit)
    if screening.turns:
        stands &= strength_of(beyond_the_bench(curve, evidence.means)) > limit
        # Where more samples drift than chance allows, the bench does, and any of them may.
        unsteady = np.atleast_1d(screening.unsteady)
        stands &= unsteady.sum() <= 1 + unsteady.size * UNSTEADY_PART
        stands &= ~unsteady if unsteady.shape == stands.shape else True
    leaking = np.flatnonzero(stands)
    return leaking[np.argsort(-strength.ravel()[leaking], kind="stable")]


def _two_halves(halves: list[Floats], counts: tuple[int, int], needed: int) -> str:
    if not halves or min(counts) < 2 * FEWEST_TRACES:
        return INCONCLUSIVE
    agreed = np.maximum(np.minimum(*halves), -np.maximum(*halves))
    if (agreed > TWO_HALVES_THRESHOLD).any():
        return LEAK
    can_tell = min(counts) >= 2 * needed and not np.isnan(agreed).all()
    return NONE_DETECTED if can_tell else INCONCLUSIVE


def finding(test: Test, curve: Floats, flat_index: int, info: Info) -> Finding:
    sample = test.sample(curve, flat_index)
    region = info.region_at(sample if isinstance(sample, int) else sample[-1])
    return Finding(abs(float(curve.flat[flat_index])), test.order, sample, region)


def findings(
    tests: list[Test], curves: list[Floats], leaking: list[LeakingSamples], info: Info
) -> list[Finding]:
    found = [
        finding(test, curve, int(index), info)
        for test, curve, indices in zip(tests, curves, leaking, strict=True)
        for index in indices[:FINDINGS_PER_TEST]
    ]
    return sorted(found, key=lambda each: -(each.t or 0))


def caveat(info: Info) -> str | None:
    """What no number of traces from this bench can show."""
    if info.origin != "simulated":
        return None
    settings = info._capture
    is_hardened = settings.gadget in ("hardened", "refreshing") and not settings.is_users_firmware
    if is_hardened and not settings.fitted:
        return (
            "The gadget was hardened against this same leakage model. It is unverified on silicon."
        )
    return "The traces are simulated, so the verdict is unverified on silicon."
