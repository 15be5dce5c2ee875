"""The t-curve that the emulator gives for a measured set's firmware, to lay under its own."""

from dataclasses import replace

import numpy as np

from masklab.assess.results import TvlaResult
from masklab.assess.test_suite import TvlaOptions
from masklab.assess.tvla import tvla
from masklab.flow.replay import Replay

MOST_TRACES = 100_000


def with_simulated_t(result: TvlaResult) -> TvlaResult:
    if result.info.origin != "measured" or not result.info.elf:
        return result
    orders, samples = result.t.shape
    replay = Replay(result.info, samples, min(sum(result.counts), MOST_TRACES))
    simulated = tvla(
        replay.traces,
        TvlaOptions.parse({"order": orders, "specific": result.options.specific}),
        "masklab",
        regroup=result._regroup,
    )
    t = simulated.t[:, replay.cycles_of(np.arange(samples))]
    t[::2] *= -1  # the voltage behind a shunt falls as the current rises, which flips odd orders
    return replace(result, simulated_t=t)
