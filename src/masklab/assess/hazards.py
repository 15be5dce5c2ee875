"""Findings in users' code that no sample need show: what its path and addresses depend on, and
reads of an RNG that is not ready. They come from replaying its ELF."""

from dataclasses import replace
from itertools import filterfalse

import numpy as np

from masklab.assess.code import Code
from masklab.assess.results import CONTROL_FLOW, MASKED, PUBLIC, Finding, SetApart, TvlaResult
from masklab.flow import inspection
from masklab.flow.inspection import Deciders, Hazard
from masklab.flow.replay import Replay
from masklab.flow.secrecy import Secrecy
from masklab.toolchain.listing import Listing

#: A close look takes this many traces: more for short code, as far as the cycles allow.
FEWEST_TRACES, MOST_TRACES, INSPECTED_CYCLES = 256, 2048, 10**7
#: The capture's own traces are run again up to these limits, in case a branch is rare.
REPEATED_CYCLES, REPEATED_IMAGE_TRACES = 2 * 10**9, 1 << 13
MOST_FINDINGS, CYCLES_OF_A_PLACE = 40, 2048
#: A path that differs between the two groups, and an address that varies alike in both.
TELLING_FLOW, MASKED_ADDRESS = "telling_flow", "masked_address"
ALIGNED = (
    "The code's time varies, and the emulator has aligned the traces by instruction behind each "
    "such branch. A board's traces are not aligned: there, leaks behind it blur unless you align "
    "them, as with --clean elastic."
)
UNALIGNED = (
    "The code's time varies, and these traces are not aligned, so a leak behind {} may be blurred "
    "away. {}"
)


def hazard_finding(component: str, address: int) -> Finding:
    return Finding(
        None, 0, None, None, address=address, component=component, components=(component,)
    )


def with_hazards(result: TvlaResult, replay: Replay) -> TvlaResult:
    count = int(np.clip(INSPECTED_CYCLES // replay.cycles_to_end, FEWEST_TRACES, MOST_TRACES))
    seen = inspection.inspect(replay, count)
    common = {hazard.address for hazard in seen.hazards if hazard.kind == CONTROL_FLOW}
    unaligned = common - {*replay.aligned_at}
    rare = [] if unaligned else _rare_branches(result, replay)
    hazards = [*seen.hazards, *(Hazard(CONTROL_FLOW, address, None) for address in rare)]
    varying = {hazard.address for hazard in hazards if hazard.kind != "rng"}
    deciders = Deciders(set(), set(), {}, set())
    if varying or replay.aligned_at:
        deciders = inspection.deciders(replay, varying)
    sites = [at for at in replay.aligned_at if at in deciders.first_cycles or at in common]
    hazards += [Hazard(CONTROL_FLOW, address, None) for address in sites]
    findings, harmless = _sorted_out(result, replay, hazards, deciders)

    notes = _notes_on_runs(result, replay, seen)
    if sites:
        notes += [ALIGNED, *_shares_between_paths(replay)]
    if harmless:
        harmless = list(map(Code.of(replay).with_callers, harmless[:MOST_FINDINGS]))
    result = replace(
        result,
        _hazards=findings,
        set_apart=[*result.set_apart, *harmless],
        warnings=result.warnings + notes,
        _is_blurred=bool(unaligned or rare),
    )
    return _unless_blurred(result, replay, min(unaligned)) if unaligned else result


def _unless_blurred(result: TvlaResult, replay: Replay, address: int) -> TvlaResult:
    steps = " ".join(result.info._capture.steps)
    if "elastic" in steps:
        return result
    remedy = "Test a region without it."
    if result.info.origin != "simulated":
        remedy = "Align them with --clean elastic, or trace code without it."
    return result._doubted_unless_leak(UNALIGNED.format(Listing(replay.elf).place(address), remedy))


def _shares_between_paths(replay: Replay) -> list[str]:
    """Alignment holds where the paths have met again, and not on the way there."""
    code = Code.of(replay)
    if not len(cycles := np.flatnonzero(~code.is_certain)):
        return []
    # The first few stretches at each place stand for all.
    addresses = code.addresses[cycles]
    cycles = np.concatenate(
        [cycles[addresses == at][:CYCLES_OF_A_PLACE] for at in np.unique(addresses)]
    )
    for graph in replay.varied_graphs(code.compared_runs, cycles):
        secrecy = Secrecy(replay, graph)
        addresses = graph.cycles.address[graph.terms.cycle[secrecy.has_secret[graph.terms.word]]]
        # Any call may push a register that holds one, so libraries do not count.
        for place in filterfalse(code.is_library, map(code.place, np.unique(addresses).tolist())):
            return [
                f"A share is handled at {place}, before the paths of a branch meet again. A leak "
                "there is spread over several cycles, and takes more traces to show. Draw the "
                "masks first, in a function that is not inlined."
            ]
    return []


def _notes_on_runs(result: TvlaResult, replay: Replay, seen: inspection.Inspection) -> list[str]:
    notes = []
    if result.info.origin == "simulated" and seen.longest_run > replay.cycles:
        notes.append(f"Some runs took over {replay.cycles:,} cycles, and were cut there.")
    if result.info.origin == "simulated" and not seen.is_randomised:
        notes.append(
            "The image read no word of the RNG, so if it has masks, they were the same in each "
            'trace. Name its own generator\'s state: role = "random", with a symbol.'
        )
    return notes


def _excuse(address: int, kinds: set[str], deciders: Deciders) -> tuple[str, str] | None:
    """Why an instruction that varies in these ways is no leak, if it is none."""
    if kinds == {MASKED_ADDRESS}:
        if address in deciders.secret:
            return MASKED, "It depends on a share, and is distributed alike for all inputs."
    elif address in deciders.secret or not (
        address in deciders.first_cycles or address in deciders.steered
    ):
        return None
    elif kinds & {TELLING_FLOW, "address"}:
        # It follows the input, if only by way of an earlier branch.
        if address not in deciders.public and (deciders.secret or not deciders.public):
            return None
        return PUBLIC, "It depends on public values alone."
    if address in deciders.public:
        return PUBLIC, "It depends on public values and random words alone."
    return MASKED, "It depends on fresh random words alone."


def _sorted_out(
    result: TvlaResult, replay: Replay, hazards: list[Hazard], deciders: Deciders
) -> tuple[list[Finding], list[SetApart]]:
    """One for each line and component, in the order of time."""
    by_place: dict[tuple[str, int], list[Hazard]] = {}
    for hazard in hazards:
        component = {TELLING_FLOW: CONTROL_FLOW, MASKED_ADDRESS: "address"}.get(
            hazard.kind, hazard.kind
        )
        by_place.setdefault((component, hazard.address), []).append(hazard)

    def cycle_of(place: tuple[str, int]) -> int | None:
        cycles = [hazard.cycle for hazard in by_place[place] if hazard.cycle is not None]
        return min(cycles, default=deciders.first_cycles.get(place[1]))

    listing, findings, harmless = (
        Listing(replay.elf),
        dict[object, Finding](),
        dict[object, SetApart](),
    )
    for component, address in sorted(by_place, key=lambda place: cycle_of(place) or 0):
        cycle, sample, place = cycle_of((component, address)), None, listing.place(address)
        if cycle is not None and result.info.origin == "simulated":
            sample = replay.axis.position(cycle * replay.samples_per_cycle)
            sample = sample if 0 <= sample < replay.samples else None
        finding = replace(
            hazard_finding(component, address),
            sample=sample,
            region=None if sample is None else result.info.region_at(sample),
            **vars(place),
            macro=listing.macro(place),
        )
        kinds = {hazard.kind for hazard in by_place[component, address]}
        if component != "rng" and (excuse := _excuse(address, kinds, deciders)):
            harmless.setdefault((component, str(place), excuse), SetApart.of(finding, *excuse))
        else:
            findings.setdefault((component, str(place)), finding)
    return list(findings.values()), list(harmless.values())


def _rare_branches(result: TvlaResult, replay: Replay) -> list[int]:
    """Among the captures' own traces. A board sees none, and a file records only the first."""
    most = REPEATED_IMAGE_TRACES
    if inspection.runs_in_lockstep(replay):
        most = REPEATED_CYCLES // replay.cycles_to_end
    found = [] if result.info.branch is None else [result.info.branch]
    for capture in result._captures:
        own = replay
        if capture.info.seed not in (None, replay.options.seed):
            own = Replay(replace(capture.info, elf=replay.elf.content), replay.samples, 1)
        found = inspection.rare_branches(
            own, min(capture.traces, most // len(result._captures)), found
        )
    return found
