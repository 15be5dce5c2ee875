"""Takes some samples out of a test's verdict, and lists their leaks apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from masklab.assess import verdicts
from masklab.assess.code import Code, one_for_each_line
from masklab.assess.results import (
    INCONCLUSIVE,
    LEAK,
    NONE_DETECTED,
    LeakingSamples,
    SetApart,
    TvlaResult,
)


def over_threshold(result: TvlaResult) -> list[LeakingSamples]:
    """For each test: those that still count, the strongest first."""
    found = []
    for number, (outcome, curve) in enumerate(zip(result.tests, result.curves, strict=True)):
        strength = verdicts.strength_of(curve).ravel()
        over = np.flatnonzero(strength > outcome.threshold)
        over = np.setdiff1d(over, result._excused[number]) if result._excused else over
        found.append(over[np.argsort(-strength[over], kind="stable")])
    return found


def set_apart(
    result: TvlaResult, code: Code, chosen: Sequence[LeakingSamples], kind: str, reason: str
) -> TvlaResult:
    """`chosen` has, for each test, some of `over_threshold`."""
    if not any(map(len, chosen)):
        return result
    listed = sorted(
        (each.finding for each in code.strongest(result, chosen)), key=lambda f: -(f.t or 0)
    )
    is_rough = not result.info._has_exact_cycles
    apart = [
        SetApart.of(replace(f, approximate=is_rough), kind, reason)
        for f in one_for_each_line(listed)
    ]
    earlier = result._excused or [each[:0] for each in chosen]
    excused = [np.union1d(*both) for both in zip(earlier, chosen, strict=True)]
    leaking = [old[~np.isin(old, out)] for old, out in zip(result._leaking, excused, strict=True)]
    tests = list(result.tests)
    for number, (test, curve) in enumerate(zip(result.options.tests, result.curves, strict=True)):
        if not len(chosen[number]):
            continue
        rest = curve.copy()
        rest.flat[excused[number]] = 0
        max_t, index = verdicts.peak(rest)
        outcome = replace(tests[number], max_t=max_t, sample=test.sample(curve, index))
        if not len(leaking[number]):
            doubt = result._reservations[number] or (
                verdicts.UNRELIABLE if max_t > outcome.threshold else None
            )
            # Its two halves were judged on all the samples.
            halves = INCONCLUSIVE if outcome.two_halves == LEAK else outcome.two_halves
            outcome = replace(
                outcome,
                verdict=INCONCLUSIVE if doubt else NONE_DETECTED,
                reason=doubt,
                two_halves=halves,
            )
        tests[number] = outcome
    return replace(
        result,
        tests=tests,
        set_apart=[*result.set_apart, *apart],
        _leaks=verdicts.findings(result.options.tests, result.curves, leaking, result.info),
        _leaking=leaking,
        _excused=excused,
    )
