"""Findings in users' code that no sample need show: what its path and addresses depend on, and
reads of an RNG that is not ready. They come from replaying its ELF."""

from dataclasses import replace
from typing import Any

import numpy as np

from masklab.assess import blindness
from masklab.assess.replay import Replay
from masklab.assess.results import CONTROL_FLOW, NONE_DETECTED, Capture, Finding, TvlaResult
from masklab.bench.board import located_faults
from masklab.bench.entries import ImageEntry
from masklab.errors import BenchError, InputError
from masklab.toolchain.listing import Listing

#: A close look takes this many traces: more for short code, as far as the cycles allow.
FEWEST_TRACES, MOST_TRACES, INSPECTED_CYCLES = 256, 2048, 10**7
#: Of the capture's own traces, which are run again in lockstep in case a branch is rare.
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
    bench, entry = replay.bench, replay.bench.entry
    is_image = isinstance(entry, ImageEntry)

    count = int(np.clip(INSPECTED_CYCLES // bench.cycles_to_end, FEWEST_TRACES, MOST_TRACES))
    runs, groups = replay.runs(0, count, plan="fixed-vs-random", vary="both", fixed2=None)
    glance = entry.run(bench.batch, 0, runs, to_end=False)
    if not is_image and glance.varying_flow is None and glance.varying_address is None:
        runs, groups = runs.rows(slice(1)), groups[:1]
    with located_faults(bench.elf):
        hazards = bench.batch.hazards(entry.inputs(0, runs), groups.tobytes())

    notes = []
    if not any(kind == CONTROL_FLOW for kind, _, _ in hazards):
        most = REPEATED_IMAGE_TRACES if is_image else REPEATED_CYCLES // bench.cycles_to_end
        rare = result.info.branch
        for capture in result._captures:
            if rare is None:
                rare = _rare_branch(replay, capture, most // len(result._captures))
        hazards += [] if rare is None else [(CONTROL_FLOW, rare, None)]
    if result.info.origin == "simulated":
        if glance.lengths.max() > bench.samples:
            notes.append(f"Some runs took over {bench.samples:,} cycles, and were cut there.")
        if isinstance(entry, ImageEntry) and not entry.is_randomised:
            notes.append(
                "The image read no word of the RNG, so if it has masks, they were the same in each "
                'trace. Name its own generator\'s state: role = "random", with a symbol.'
            )

    listing, findings = Listing(bench.elf), dict[tuple[str, str], Finding]()
    for kind, address, cycle in sorted(hazards, key=lambda hazard: hazard[2] or 0):
        sample = None
        if cycle is not None and result.info.origin == "simulated":
            sample = cycle - replay.first_sample
            sample = sample if 0 <= sample < replay.samples else None
        region = None if sample is None else result.info.region_at(sample)
        place = listing.place(address)
        finding = Finding(None, 0, sample, region, **_kind(kind), **vars(place))
        findings.setdefault((kind, str(place)), finding)
    if any(kind == CONTROL_FLOW for kind, _ in findings):
        notes.append("Traces take different paths, so other leaks blur, and their lines are rough.")
    if len(findings) > MOST_FINDINGS:
        notes.append(
            f"Of {len(findings)} lines with a hazard, the first {MOST_FINDINGS} are listed."
        )
    return list(findings.values())[:MOST_FINDINGS], notes


def _rare_branch(replay: Replay, capture: Capture, most: int) -> int | None:
    """Among a capture's own traces. A board cannot see one, and older files do not record it."""
    if capture.info.seed not in (None, replay.options.seed):
        replay = Replay(replace(capture.info, elf=replay.bench.elf.content), replay.samples, 1)
    bench, traces = replay.bench, min(capture.traces, most)
    for start in range(0, traces, bench.batch_traces):
        runs, _ = replay.runs(start, min(start + bench.batch_traces, traces))
        outcome = bench.entry.run(bench.batch, start, runs, to_end=False)
        if outcome.recorded_varying_flow is not None:
            return outcome.recorded_varying_flow
    return None
