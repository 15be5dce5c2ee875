"""What a replay shows beyond its samples: what the path, the addresses and the leakage follow."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from masklab import _native
from masklab.bench.alignment import site_at
from masklab.bench.emulated_board import located_faults
from masklab.flow.replay import Replay
from masklab.flow.secrecy import Secrecy
from masklab.options import CaptureOptions
from masklab.targets import Access

#: `any_sample_differs` compares this many pairs of runs.
COMPARED_PAIRS = 4 * _native.LANES
#: The cycles of all the runs that are followed one by one, and of all the graphs that are made.
CLOSELY_FOLLOWED_CYCLES, GRAPH_CYCLES = 10**8, 10**7
USUAL_GRAPHS, MOST_GRAPHS, MOST_RARE_BRANCHES = 16, 256, 16


class Hazard(NamedTuple):
    #: What depends on the input, or what else is amiss, by the name that a finding gives it.
    kind: str
    address: int
    #: Counted from the start of the region, where that is known.
    cycle: int | None


class Inspection(NamedTuple):
    hazards: list[Hazard]
    #: The most cycles that the region took in any run.
    longest_run: int
    #: False if the code's masks, should it have any, are the same in every run.
    is_randomised: bool


class Deciders(NamedTuple):
    """Instructions by their addresses, as the flow graphs of some runs show them."""

    #: A secret or a share of one decides their path or address; or a public input does.
    secret: set[int]
    public: set[int]
    #: Those that ran in the region, each with the first of its cycles; and all that data steers.
    first_cycles: dict[int, int]
    steered: set[int]


def runs_in_lockstep(replay: Replay) -> bool:
    """A serial image does not: its parser branches on the text that it is sent."""
    return replay.options.resolved_target.access is not Access.SERIAL


def inspect(replay: Replay, count: int) -> Inspection:
    """Follow `count` runs closely, half with the fixed key and input and half with random ones."""
    bench, entry = replay.bench, replay.bench.entry
    runs, groups = replay.runs(0, count, plan="fixed-vs-random", vary="both", fixed2=None)
    glance = entry.run(bench.batch, 0, runs, to_end=False)
    is_even = (
        runs_in_lockstep(replay) and glance.varying_flow is None and glance.varying_address is None
    )
    if replay.aligned_at and count * replay.cycles_to_end > CLOSELY_FOLLOWED_CYCLES:
        # The graph then tells of the branches, and only an address with a secret needs many runs.
        secret = deciders(replay, []).secret
        is_even = glance.varying_flow is None and not secret
    elif replay.aligned_at:
        is_even = False
    if is_even:  # one run shows what hazards are left
        runs, groups = runs.rows(slice(1)), groups[:1]
    with located_faults(bench.elf):
        hazards = bench.batch.hazards(entry.inputs(0, runs), groups.tobytes())
        if entry.sites:  # aligned runs have more time for the RNG than they would on a chip
            some = entry.inputs(0, runs)[
                : max(CLOSELY_FOLLOWED_CYCLES // 10 // replay.cycles_to_end, 1)
            ]
            unaligned = bench.with_sites(()).hazards(some, bytes(len(some)))
            hazards += [(kind, address, None) for kind, address, _ in unaligned if kind == "rng"]
    return Inspection(
        list(map(Hazard._make, hazards)), int(glance.lengths.max()), entry.is_randomised
    )


def deciders(replay: Replay, wanted: Collection[int]) -> Deciders:
    """It follows more runs while one of the `wanted` instructions has not turned up."""
    found, affordable = Deciders(set(), set(), {}, set()), GRAPH_CYCLES // replay.cycles_to_end
    usual, most = (int(np.clip(affordable, 2, limit)) for limit in (USUAL_GRAPHS, MOST_GRAPHS))
    graphs = replay.varied_graphs(most, [replay.cycles - 1])
    for number, outline in enumerate(replay.varied_graphs(most, follows_data=False), 1):
        addresses, firsts = np.unique(outline.cycles.address, return_index=True)
        for address, cycle in zip(addresses.tolist(), firsts.tolist(), strict=True):
            found.first_cycles.setdefault(address, cycle)
        del outline  # a long run's graphs are large
        secrecy = Secrecy(replay, next(graphs))
        found.secret.update(secrecy.steering(secrecy.has_secret))
        found.public.update(secrecy.steering(secrecy.has_public))
        found.steered.update(secrecy.steering(~secrecy.is_known))
        del secrecy
        if number >= usual and all(a in found.first_cycles or a in found.steered for a in wanted):
            break
    return found


def rare_branches(replay: Replay, count: int, known: Sequence[int]) -> list[int]:
    """Where the capture's first `count` runs fall out of step, beyond the `known` places."""
    bench, found, start = replay.bench, list(known), 0
    example = replay.inputs(0, replay.runs(0, 2)[0])
    sites = [*bench.entry.sites, *(site_at(bench.entry, address, example) for address in found)]
    batch = bench.with_sites(sites)
    while start < count and len(found) < MOST_RARE_BRANCHES:
        runs, _ = replay.runs(start, min(start + bench.batch_traces, count))
        address = bench.entry.run(batch, start, runs, to_end=False).recorded_varying_flow
        if address is None or address in found:
            start += bench.batch_traces
        else:  # it would hide any later one
            found.append(address)
            sites.append(site_at(bench.entry, address, example))
            batch = bench.with_sites(sites)
    return found


def any_sample_differs(
    replay: Replay, one: Mapping[str, object], other: Mapping[str, object]
) -> bool:
    """Compare the inputs that two changes of the options give, with equal masks and no noise."""
    bench = replay.bench
    quiet = bench.snapshot(CaptureOptions.within(replay.options, noise=0))
    cycles = replay.cycles_of(np.arange(replay.samples))
    step = min(_native.LANES, bench.batch_traces)
    for start in range(0, COMPARED_PAIRS, step):
        traces = np.empty((2, step, bench.samples), np.int16)
        for rows, changes in zip(traces, (one, other), strict=True):
            runs, _ = replay.runs(start, start + step, **changes)
            bench.entry.run(quiet, start, runs, rows, to_end=False)
        if (traces[0] != traces[1]).any(axis=0)[cycles].any():
            return True
    return False
