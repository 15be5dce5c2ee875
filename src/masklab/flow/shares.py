"""The shares of the state in one of our ciphers: their values, and the samples that follow them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.bench.regions import Span
from masklab.bench.states import entered_at, state_at
from masklab.flow.replay import Replay

#: A sample that hangs on one bit escapes this many trials once in 65,536 times.
TRIALS = 16


class ShareSamples(NamedTuple):
    #: For each sample of the traces, whether it lies in the part that was examined.
    is_examined: NDArray[np.bool_]
    #: For each share, the samples of that part that change with it.
    of_share: list[NDArray[np.intp]]


def written_words(replay: Replay, regions: list[str]) -> NDArray[np.uint32]:
    """Words x traces x shares: the rows of the state that change in each of these regions.

    An AND that works in place changes one. A generated layer writes all, behind its last AND.
    """
    bench, words = replay.bench, []
    runs, _ = replay.runs(0, len(replay.traces))
    for name in regions:
        before, after = (
            state_at(bench, marker, 0, runs) for marker in bench.region_map.regions[name]
        )
        words.append(after[:, (before != after).any(axis=(0, 2))])
    return np.hstack(words).swapaxes(0, 1)


def samples_of_shares(replay: Replay, first_region: str, until_region: str) -> ShareSamples:
    """Change one share at a time, and see which samples change.

    This examines what the traces hold from the start of one region to the start of the other.
    No share may meet a random word there, and the replay must be without noise.
    """
    bench, shares = replay.bench, replay.options.shares
    regions, traced = bench.region_map.regions, bench.span
    part = Span(
        max(regions[first_region].first, traced.first),
        min(regions[until_region].first, traced.last),
    )
    if part.first >= part.last:
        return ShareSamples(np.zeros(replay.samples, bool), [np.empty(0, np.intp)] * shares)

    # The cycle of each sample, counted from the start of the part.
    cycles = replay.cycles_of(np.arange(replay.samples))
    cycles = cycles - bench.region_map.cycles(Span(traced.first, part.first))
    run_with, rng = entered_at(bench, part), np.random.default_rng(0)
    rows = replay.options.cipher.block_bytes // 4
    base = rng.integers(0, 2**32, (1, rows, shares), np.uint32)
    of_share = []
    for share in range(shares):
        states = base.repeat(TRIALS + 1, axis=0)
        states[:, :, share] = rng.integers(0, 2**32, states.shape[:2])
        changed_cycles = np.flatnonzero(np.ptp(run_with(states), axis=0))
        of_share.append(np.flatnonzero(np.isin(cycles, changed_cycles)))
    return ShareSamples((cycles >= 0) & (cycles < bench.region_map.cycles(part)), of_share)
