"""Findings in users' code that no sample need show: what its path and addresses depend on, and
reads of an RNG that is not ready. They come from replaying its ELF."""

from dataclasses import replace

import numpy as np

from masklab.assess.replay import Replay
from masklab.assess.results import CONTROL_FLOW, Finding, TvlaResult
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
    if not (result.info.elf and result.info._has_own_code):
        return result
    try:
        findings, notes = _hazards(result)
    except (InputError, BenchError) as error:
        note = f"Control flow, addresses and RNG reads could not be checked. {error}"
        noted = replace(result, warnings=[*result.warnings, note])
        # A board may have what the emulator lacks, and its own traces are the evidence.
        return noted._doubted_unless_leak(note) if result.info.origin == "simulated" else noted
    if any(finding.component == CONTROL_FLOW for finding in findings):
        notes.append("Traces take different paths, so other leaks blur, and their lines are rough.")
    return replace(result, _hazards=findings, warnings=result.warnings + notes)


def _hazards(result: TvlaResult) -> tuple[list[Finding], list[str]]:
    replay = Replay(result.info, result.t.shape[1], sum(result.counts))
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
        rare = _rare_branch(replay, min(replay.options.traces, most))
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
        sample = cycle if result.info.origin == "simulated" else None
        region = None if sample is None else result.info.region_at(sample)
        place = listing.place(address)
        finding = Finding(
            None, 0, sample, region, component=kind, components=(kind,), **vars(place)
        )
        findings.setdefault((kind, str(place)), finding)
    return list(findings.values())[:MOST_FINDINGS], notes


def _rare_branch(replay: Replay, traces: int) -> int | None:
    bench = replay.bench
    for start in range(0, traces, bench.batch_traces):
        runs, _ = replay.runs(start, min(start + bench.batch_traces, traces))
        outcome = bench.entry.run(bench.batch, start, runs, to_end=False)
        if outcome.recorded_varying_flow is not None:
            return outcome.recorded_varying_flow
    return None
