"""From t-values to verdicts and findings. In doubt, never "none-detected"."""

import re

import numpy as np

from masklab.assess.battery import Test, TvlaOptions
from masklab.assess.results import INCONCLUSIVE, LEAK, NONE_DETECTED, Finding, OrderTest
from masklab.stats.inputs import Floats
from masklab.traces.base import Info

TWO_HALVES_THRESHOLD = 4.5
#: In the smaller group. Below this, even a large t may be chance.
FEWEST_TRACES = 10
FINDINGS_PER_TEST = 20
BEFORE_PLAINTEXT = r"keyschedule|mask|nonce|ad\d|adsum|smn|keystream"


def traces_needed(order: int) -> int:
    """In each group, before silence means anything. Each order's moments settle more slowly."""
    return int(50 * 4 ** (order - 1))


def _strength(curve: Floats) -> Floats:
    return np.nan_to_num(np.abs(curve), nan=-1.0, posinf=np.inf)


def peak(curve: Floats) -> tuple[float, int]:
    """The largest |t|, or 0 where no sample gives evidence, and its flat index."""
    strength = _strength(curve)
    return max(float(strength.max()), 0.0), int(strength.argmax())


def judge(
    test: Test,
    curve: Floats,
    halves: list[Floats],
    limit: float,
    counts: tuple[int, int],
    tails: float,
) -> OrderTest:
    """Tails so many times heavier than Gaussian ones take as many times the traces."""
    (max_t, index), needed = peak(curve), traces_needed(test.order or 2)
    effect, reason = test.effect((counts[0] / tails, counts[1] / tails), limit), None
    if min(counts) < (FEWEST_TRACES if max_t > limit else needed):
        reason = f"too few traces: this test needs {needed:,} in each group"
    elif np.isnan(curve).all():
        reason = "no sample varies in both groups"
    elif effect is None and max_t <= limit:
        reason = "too few traces: even a leak without noise could be missed"
    verdict = INCONCLUSIVE if reason else LEAK if max_t > limit else NONE_DETECTED

    two_halves = INCONCLUSIVE
    if halves and min(counts) >= 2 * FEWEST_TRACES:
        agreed = np.maximum(np.minimum(*halves), -np.maximum(*halves))
        if (agreed > TWO_HALVES_THRESHOLD).any():
            two_halves = LEAK
        elif min(counts) >= 2 * needed and not np.isnan(agreed).all():
            two_halves = NONE_DETECTED
    sample = test.sample(curve, index)
    return OrderTest(
        test.kind, test.label, test.order, max_t, sample, limit, verdict, two_halves, effect, reason
    )


def findings(
    options: TvlaOptions,
    outcomes: list[OrderTest],
    curves: list[Floats],
    info: Info,
    most: int = FINDINGS_PER_TEST,
) -> list[Finding]:
    found = []
    for test, outcome, curve in zip(options.tests, outcomes, curves, strict=True):
        if outcome.verdict == LEAK:
            strength = _strength(curve).ravel()
            leaking = np.flatnonzero(strength > outcome.threshold)
            for index in leaking[np.argsort(-strength[leaking], kind="stable")[:most]]:
                sample = test.sample(curve, int(index))
                region = info.region_at(sample if isinstance(sample, int) else sample[-1])
                found.append(Finding(float(strength[index]), test.order, sample, region))
    return sorted(found, key=lambda finding: -(finding.t or 0))


def caveat(info: Info) -> str | None:
    """What no number of traces from this bench can show."""
    if info.origin != "simulated":
        return None
    if info.settings.get("gadget") == "hardened" and not info.settings.get("layout"):
        return (
            "The gadget was hardened against this same leakage model. It is unverified on silicon."
        )
    return "The traces are simulated, so the verdict is unverified on silicon."


def setup_warnings(info: Info, options: TvlaOptions) -> list[str]:
    """Setups whose silence says nothing about the firmware."""
    settings = info.settings
    if options.specific and settings.get("plan") != "random":
        return [
            "A specific test wants --plan random: the fixed input fills one group, and shows "
            "everywhere."
        ]
    if settings.get("plan") == "fixed-vs-fixed" and settings.get("fixed2") in (
        None,
        settings.get("fixed"),
    ):
        return [
            "Both groups had the same input. That checks the bench and says nothing of the "
            "firmware; give --fixed2 to compare two inputs."
        ]
    if (spread := info.scope.get("length_spread", 0)) > settings.get("samples_per_cycle", 1):
        return [
            f"The region's length varied by {spread} samples from run to run, which blurs leaks. "
            "The firmware probably waits for the RNG: lower --clock, or take a shorter region."
        ]
    if settings.get("layout") and settings.get("key") and settings.get("vary") == "plaintext":
        return ["The key was fixed, so a leak of the key alone cannot show. Try --vary both too."]
    last = str(settings.get("region")).lower().rpartition("..")[2].strip()
    if re.match(BEFORE_PLAINTEXT, last) and settings.get("vary") == "plaintext":
        return [f"Nothing up to the end of {last} sees the plaintext. Test it with --vary key."]
    return []
