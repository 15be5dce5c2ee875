"""Sets apart the leaks that a target file waives."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from masklab.assess.code import Code
from masklab.assess.results import WAIVED, Finding, SetApart, TvlaResult
from masklab.assess.setting_apart import over_threshold, set_apart
from masklab.flow.replay import Replay
from masklab.flow.waived import Waived


def with_waivers(result: TvlaResult, replay: Replay) -> TvlaResult:
    if not (waivers := replay.options.resolved_target.waivers):
        return result
    code = Code.of(replay)
    for waiver in waivers:
        waived, before = Waived(replay.elf, waiver), len(result.set_apart)
        # A cycle is waived only if all runs are in waived code there, and an instruction only
        # if it never runs elsewhere.
        is_waived, inside, outside = np.ones(len(code.addresses), bool), set[int](), set[int]()
        for outline in code.outlines():
            marks, addresses = waived.cycles(outline), outline.cycles.address
            is_waived[: len(marks)] &= marks[: len(is_waived)]
            inside.update(np.unique(addresses[marks]).tolist())
            outside.update(np.unique(addresses[~marks]).tolist())
        result = _with_samples_apart(result, replay, code, is_waived, waiver.reason)
        kept: list[Finding] = []
        apart = list(result.set_apart)
        for hazard in result._hazards or ():
            if hazard.address in inside - outside or waived.has(hazard.address or 0):
                apart.append(SetApart.of(code.with_callers(hazard), WAIVED, waiver.reason))
            else:
                kept.append(hazard)
        notes = [f"The waiver of {waiver} covers no leak of these traces."] * (len(apart) == before)
        result = replace(result, _hazards=kept, set_apart=apart, warnings=result.warnings + notes)
    return result


def _with_samples_apart(
    result: TvlaResult, replay: Replay, code: Code, is_waived: NDArray[np.bool_], reason: str
) -> TvlaResult:
    """A leak of several samples is waived if one of them is."""
    chosen = [
        samples[is_waived[code.within(replay.cycles_of(test.samples(curve, samples)))].any(axis=1)]
        for test, curve, samples in zip(
            result.options.tests, result.curves, over_threshold(result), strict=True
        )
    ]
    return set_apart(result, code, chosen, WAIVED, reason)
