"""Findings in users' code that no sample need show: what its path and addresses depend on, and
reads of an RNG that is not ready. They come from replaying its ELF."""

from dataclasses import replace
from typing import Any

import numpy as np

from masklab.assess import blindness
from masklab.assess.results import CONTROL_FLOW, NONE_DETECTED, Capture, Finding, TvlaResult
from masklab.errors import BenchError, InputError
from masklab.flow import inspection
from masklab.flow.replay import Replay
from masklab.toolchain.listing import Listing

#: A close look takes this many traces: more for short code, as far as the cycles allow.
FEWEST_TRACES, MOST_TRACES, INSPECTED_CYCLES = 256, 2048, 10**7
#: The capture's own traces are run again up to these limits, in case a branch is rare.
REPEATED_CYCLES, REPEATED_IMAGE_TRACES = 2 * 10**9, 1 << 13
MOST_FINDINGS = 40


def with_hazards(result: TvlaResult) -> TvlaResult:
    """Also withholds a pass that the replay shows to be blind, or that could not be checked."""
    info = result.info
    if not (info._has_own_code or blindness.needs_replay(info)):
        return result
    try:
        if not info.elf:
            raise InputError("The file holds no ELF. Test the .h5 that the capture wrote.")
        replay = Replay(info, result.t.shape[1], sum(result.counts))
        if info._has_own_code:
            findings, notes = _hazards(result, replay)
            result = replace(result, _hazards=findings, warnings=result.warnings + notes)
        can_pass = any(test.verdict == NONE_DETECTED for test in result.tests)
        if can_pass and blindness.needs_replay(info) and (reason := blindness.by_replay(replay)):
            return result._doubted_unless_leak(reason)
        return result
    except (InputError, BenchError) as error:
        if info.branch is not None and not result._hazards:
            seen = Finding(None, 0, None, None, address=info.branch, **_kind(CONTROL_FLOW))
            result = replace(result, _hazards=[seen])
        note = f"The firmware could not be run again, to check what depends on its input. {error}"
        # A board may have what the emulator lacks, and its own traces are the evidence.
        if info.origin != "simulated":
            return replace(result, warnings=[*result.warnings, note])
        return result._doubted_unless_leak(note)


def _kind(component: str) -> dict[str, Any]:
    return {"component": component, "components": (component,)}


def _hazards(result: TvlaResult, replay: Replay) -> tuple[list[Finding], list[str]]:
    count = int(np.clip(INSPECTED_CYCLES // replay.cycles_to_end, FEWEST_TRACES, MOST_TRACES))
    seen = inspection.inspect(replay, count)
    hazards, notes = list(seen.hazards), []
    if not any(hazard.kind == CONTROL_FLOW for hazard in hazards):
        most = REPEATED_IMAGE_TRACES
        if inspection.runs_in_lockstep(replay):
            most = REPEATED_CYCLES // replay.cycles_to_end
        rare = result.info.branch
        for capture in result._captures:
            if rare is None:
                rare = _rare_branch(replay, capture, most // len(result._captures))
        if rare is not None:
            hazards.append(inspection.Hazard(CONTROL_FLOW, rare, None))
    if result.info.origin == "simulated":
        if seen.longest_run > replay.cycles:
            notes.append(f"Some runs took over {replay.cycles:,} cycles, and were cut there.")
        if not seen.is_randomised:
            notes.append(
                "The image read no word of the RNG, so if it has masks, they were the same in each "
                'trace. Name its own generator\'s state: role = "random", with a symbol.'
            )

    listing, findings = Listing(replay.elf), dict[tuple[str, str], Finding]()
    for kind, address, cycle in sorted(hazards, key=lambda hazard: hazard.cycle or 0):
        sample = None
        if cycle is not None and result.info.origin == "simulated":
            sample = replay.axis.position(cycle * replay.samples_per_cycle)
            sample = sample if 0 <= sample < replay.samples else None
        region = None if sample is None else result.info.region_at(sample)
        place = listing.place(address)
        finding = Finding(
            None, 0, sample, region, **_kind(kind), **vars(place), macro=listing.macro(place)
        )
        findings.setdefault((kind, str(place)), finding)
    if any(kind == CONTROL_FLOW for kind, _ in findings):
        notes.append("Traces take different paths, so other leaks blur, and their lines are rough.")
    if len(findings) > MOST_FINDINGS:
        notes.append(
            f"Of {len(findings)} lines with a hazard, the first {MOST_FINDINGS} are listed."
        )
    return list(findings.values())[:MOST_FINDINGS], notes


def _rare_branch(replay: Replay, capture: Capture, most: int) -> int | None:
    """A branch among a capture's own traces. A board sees none, and older files record none."""
    if capture.info.seed not in (None, replay.options.seed):
        replay = Replay(replace(capture.info, elf=replay.elf.content), replay.samples, 1)
    return inspection.first_branch(replay, min(capture.traces, most))
