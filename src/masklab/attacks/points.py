"""Which samples touch each share of a round's S-box output."""

import numpy as np
from numpy.typing import NDArray

from masklab import compute
from masklab.flow.replay import Replay
from masklab.flow.shares import samples_of_shares
from masklab.stats.inputs import checked_traces
from masklab.stats.moments import Moments
from masklab.stats.weights import weights_of
from masklab.traces.base import TraceSet

#: Each word of a share keeps its strongest samples among those of the ANDs.
SCREENED_TRACES, SCREEN_SIGMAS, MOST_SCREENED = 2000, 5.5, 48
BLOCK_SAMPLES = 1 << 14
Points = NDArray[np.intp]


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
    # From the round's linear layer up to the next ANDs, no share meets a random word.
    rounds = replay.options.resolved_target.rounds
    is_examined, points = samples_of_shares(
        replay, rounds.linear_layer(round_number), rounds.sbox_layer(round_number + 1)
    )
    if not is_examined.all():
        found = _by_correlation(profile, first_shares, np.flatnonzero(~is_examined))
        points = [np.union1d(one, other) for one, other in zip(points, found, strict=True)]
    return points
