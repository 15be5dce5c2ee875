"""Which samples touch each share of a round's S-box output."""

import numpy as np
from numpy.typing import NDArray

from masklab import compute
from masklab.assess.replay import Replay
from masklab.attack.products import weights_of
from masklab.bench.states import entered_at
from masklab.bench.survey import Span
from masklab.stats.inputs import checked_traces
from masklab.stats.moments import Moments
from masklab.traces.base import TraceSet

#: A sample that hangs on one bit escapes this many trials once in 65,536 times.
TRIALS = 16
#: Of the ANDs' samples, each word of a share keeps its strongest.
SCREENED_TRACES, SCREEN_SIGMAS, MOST_SCREENED = 2000, 5.5, 48
BLOCK_SAMPLES = 1 << 14
Points = NDArray[np.intp]


def _linear_part(replay: Replay, round_number: int) -> Span:
    """From the round's linear layer up to the next ANDs, as far as the trace holds that."""
    regions, span = replay.bench.survey.regions, replay.bench.span
    first, last = (
        regions[f"round{round_number}.linear"].first,
        regions[f"round{round_number + 1}.sbox"].first,
    )
    return Span(max(first, span.first), min(last, span.last))


def _by_replay(replay: Replay, part: Span, samples: int) -> list[Points]:
    """There no share meets a random word. So change one share, and see which cycles change."""
    bench, rng = replay.bench, np.random.default_rng(0)
    run_with = entered_at(bench, part)
    rows = replay.options.cipher.block_bytes // 4
    base = rng.integers(0, 2**32, (1, rows, replay.options.shares), np.uint32)
    cycles = replay.cycles_of(np.arange(samples)) - bench.survey.cycles(
        Span(bench.span.first, part.first)
    )
    points = []
    for share in range(replay.options.shares):
        states = base.repeat(TRIALS + 1, axis=0)
        states[:, :, share] = rng.integers(0, 2**32, states.shape[:2])
        points.append(
            np.flatnonzero(np.isin(cycles, np.flatnonzero(np.ptp(run_with(states), axis=0))))
        )
    return points


def _by_correlation(profile: TraceSet, shares: NDArray[np.uint32], others: Points) -> list[Points]:
    """Among the ANDs' samples: those that follow the weight of one of the share's words."""
    count, rows, share_count = shares.shape
    compute.require_memory(
        6 * len(others) * rows * share_count,
        "The search for each share's samples",
        "Choose a shorter region.",
    )
    weights = weights_of(shares).reshape(count, -1)
    weights -= weights.mean(axis=0)
    moments, products = (
        Moments(2, profile.samples),
        np.zeros((weights.shape[1], len(others)), np.float32),
    )
    for start, stop in profile._spans(0, [count]):
        traces = checked_traces(profile.read(start, stop).traces, None, start)
        moments.update(traces)
        for first in range(0, len(others), BLOCK_SAMPLES):
            block = slice(first, first + BLOCK_SAMPLES)
            products[:, block] += weights[start:stop].T @ traces.take(others[block], axis=1).astype(
                np.float32
            )
    # The weight of a random word has variance 8.
    error = np.sqrt(8 * count * np.maximum(moments.central(2)[others], 1e-12))
    points = []
    for words in products.reshape(rows, share_count, -1).swapaxes(0, 1):
        sigmas = np.abs(words) / error
        best = np.argpartition(-sigmas, min(MOST_SCREENED, len(others)) - 1, axis=1)[
            :, :MOST_SCREENED
        ]
        points.append(np.unique(others[best[np.take_along_axis(sigmas, best, 1) > SCREEN_SIGMAS]]))
    return points


def points_of_shares(
    profile: TraceSet, round_number: int, first_shares: NDArray[np.uint32]
) -> list[Points]:
    """`first_shares` is traces x rows x shares, for the profile's first traces."""
    replay = Replay(profile.info, profile.samples, 1, noise=0, leakage="transition", weights={})
    part, points = (
        _linear_part(replay, round_number),
        [np.empty(0, np.intp)] * first_shares.shape[2],
    )
    cycles, is_other = replay.cycles_of(np.arange(profile.samples)), np.ones(profile.samples, bool)
    if part.first < part.last:
        points = _by_replay(replay, part, profile.samples)
        start, end = (
            replay.bench.survey.cycles(Span(replay.bench.span.first, marker)) for marker in part
        )
        is_other = (cycles < start) | (cycles >= end)
    if is_other.any():
        found = _by_correlation(profile, first_shares, np.flatnonzero(is_other))
        points = [np.union1d(one, other) for one, other in zip(points, found, strict=True)]
    return points
