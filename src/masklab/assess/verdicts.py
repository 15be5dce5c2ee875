"""From t-values to verdicts and findings. In doubt, never "none-detected"."""

import numpy as np

from masklab.assess.results import INCONCLUSIVE, LEAK, NONE_DETECTED, Finding, OrderTest
from masklab.stats.inputs import Floats
from masklab.traces.base import Info

TWO_HALVES_THRESHOLD = 4.5
#: In the smaller group. Below this, even a large t may be chance.
FEWEST_TRACES = 10
FINDINGS_PER_TEST = 20


def traces_needed(order: int) -> int:
    """In each group, before silence means anything. Each order's moments settle more slowly."""
    return int(50 * 4 ** (order - 1))


def _strength(curve: Floats) -> Floats:
    return np.nan_to_num(np.abs(curve), nan=-1.0, posinf=np.inf)


def _place(curve: Floats, flat_index: int) -> int | tuple[int, int]:
    return divmod(int(flat_index), len(curve)) if curve.ndim == 2 else int(flat_index)


def peak(curve: Floats) -> tuple[float, int | tuple[int, int]]:
    """The largest |t|, or 0 where no sample gives evidence, and its place."""
    strength = _strength(curve)
    return max(float(strength.max()), 0.0), _place(curve, int(strength.argmax()))


def judge(
    order: int, curve: Floats, halves: list[Floats], limit: float, counts: tuple[int, int]
) -> OrderTest:
    is_bivariate = curve.ndim == 2
    order = 2 if is_bivariate else order
    max_t, sample = peak(curve)
    reason = None
    if min(counts) < (FEWEST_TRACES if max_t > limit else traces_needed(order)):
        reason = f"too few traces: order {order} needs {traces_needed(order):,} in each group"
    elif np.isnan(curve).all():
        reason = "no sample varies in both groups"
    verdict = INCONCLUSIVE if reason else LEAK if max_t > limit else NONE_DETECTED

    two_halves = INCONCLUSIVE
    if halves and min(counts) >= 2 * FEWEST_TRACES:
        agreed = np.maximum(np.minimum(*halves), -np.maximum(*halves))
        if (agreed > TWO_HALVES_THRESHOLD).any():
            two_halves = LEAK
        elif min(counts) >= 2 * traces_needed(order) and not np.isnan(agreed).all():
            two_halves = NONE_DETECTED
    return OrderTest(order, is_bivariate, max_t, sample, limit, verdict, two_halves, reason)


def findings(
    tests: list[OrderTest], curves: list[Floats], info: Info, most: int = FINDINGS_PER_TEST
) -> list[Finding]:
    found = []
    for test, curve in zip(tests, curves, strict=True):
        if test.verdict == LEAK:
            strength = _strength(curve).ravel()
            leaking = np.flatnonzero(strength > test.threshold)
            for index in leaking[np.argsort(-strength[leaking], kind="stable")[:most]]:
                place = _place(curve, index)
                region = info.region_at(place if isinstance(place, int) else place[1])
                found.append(Finding(float(strength[index]), test.order, place, region))
    return sorted(found, key=lambda finding: -finding.t)


def caveat(info: Info) -> str | None:
    """What no number of traces from this bench can show."""
    if info.origin != "simulated":
        return None
    if info.settings.get("gadget") == "hardened":
        return (
            "The gadget was hardened against this same leakage model. It is unverified on silicon."
        )
    return "The traces are simulated, so the verdict is unverified on silicon."


def setup_warnings(info: Info) -> list[str]:
    """Setups whose silence says nothing about the firmware."""
    settings = info.settings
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
    if settings.get("region") == "keyschedule" and settings.get("vary") == "plaintext":
        return ["The key schedule never sees the plaintext. Test it with --vary key."]
    return []
