"""What a replay shows beyond its samples: what the path, the addresses and the leakage follow."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from masklab import _native
from masklab.bench.emulated_board import located_faults
from masklab.flow.replay import Replay
from masklab.options import CaptureOptions
from masklab.targets import Access

#: `any_sample_differs` compares this many pairs of runs.
COMPARED_PAIRS = 4 * _native.LANES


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


def runs_in_lockstep(replay: Replay) -> bool:
    """A serial image does not: its parser branches on the text that it is sent."""
    return replay.options.resolved_target.access is not Access.SERIAL


def inspect(replay: Replay, count: int) -> Inspection:
    """Follow `count` runs closely, half with the fixed key and input and half with random ones."""
    bench, entry = replay.bench, replay.bench.entry
    runs, groups = replay.runs(0, count, plan="fixed-vs-random", vary="both", fixed2=None)
    glance = entry.run(bench.batch, 0, runs, to_end=False)
    if runs_in_lockstep(replay) and glance.varying_flow is None and glance.varying_address is None:
        # All runs take one path, so one of them shows what hazards are left.
        runs, groups = runs.rows(slice(1)), groups[:1]
    with located_faults(bench.elf):
        hazards = bench.batch.hazards(entry.inputs(0, runs), groups.tobytes())
    return Inspection(
        list(map(Hazard._make, hazards)), int(glance.lengths.max()), entry.is_randomised
    )


def first_branch(replay: Replay, count: int) -> int | None:
    """The address at which the capture's first `count` runs take different paths, if they do."""
    bench = replay.bench
    for start in range(0, count, bench.batch_traces):
        runs, _ = replay.runs(start, min(start + bench.batch_traces, count))
        outcome = bench.entry.run(bench.batch, start, runs, to_end=False)
        if outcome.recorded_varying_flow is not None:
            return outcome.recorded_varying_flow
    return None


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
