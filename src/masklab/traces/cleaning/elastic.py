"""Aligns traces whose delay changes along the way, as random waits and an unsteady clock make it.

Each short block of the mean trace gets a shift of its own, by dynamic time warping: the shifts are
the path that fits best, where each change of shift has a cost. That cost keeps the path from
following the noise, or the very leakage that is sought.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from masklab import compute
from masklab.stats.inputs import Singles
from masklab.traces.base import TraceSet
from masklab.traces.cleaning.base import (
    Changed,
    Fitted,
    Samples,
    noted,
    number,
    require_one_window,
    trial_of,
)

BLOCK = 8
#: In log-likelihood: the costs of a shift by one sample more or less, and of any other change.
SLIP, JUMP = 5, 16
#: No block counts for more, since one that holds a change of shift fits no shift at all.
WORST_MISFIT = 3 * BLOCK
REFINEMENTS = 3
#: Blocks x shifts x traces that are held at once.
MOST_CELLS = 1 << 25


def _shifts(
    padded: Singles, reference: Singles, variances: Singles, reach: int
) -> NDArray[np.intp]:
    """Traces x blocks, from 0 to twice the reach."""
    count, width, blocks = len(padded), 2 * reach + 1, len(reference) // BLOCK
    totals, history = (
        np.zeros((count, width), np.float32),
        np.empty((blocks, count, width), np.float32),
    )
    shifted = sliding_window_view(padded, width, axis=1)
    for block in range(blocks):
        places = slice(BLOCK * block, BLOCK * (block + 1))
        errors = np.square(shifted[:, places] - reference[places, None])
        misfits = np.minimum((0.5 / variances[places]) @ errors, WORST_MISFIT)
        best = np.minimum(totals, totals.min(axis=1, keepdims=True) + JUMP)
        np.minimum(best[:, 1:], totals[:, :-1] + SLIP, out=best[:, 1:])
        np.minimum(best[:, :-1], totals[:, 1:] + SLIP, out=best[:, :-1])
        history[block] = totals = best + misfits
    change_costs = np.minimum(np.abs(np.arange(1 - width, width)) * SLIP, JUMP).astype(np.float32)
    change_costs[np.abs(np.arange(1 - width, width)) > 1] = JUMP
    costs_to = sliding_window_view(change_costs, width)[::-1]
    path = np.empty((count, blocks), np.intp)
    path[:, -1] = totals.argmin(axis=1)
    for block in range(blocks - 2, -1, -1):
        path[:, block] = (history[block] + costs_to[path[:, block + 1]]).argmin(axis=1)
    return path


def _warped(traces: Samples, reference: Singles, variances: Singles, reach: int) -> Samples:
    samples, spare = traces.shape[1], -traces.shape[1] % BLOCK
    reference, variances = (np.pad(each, (0, spare), "edge") for each in (reference, variances))
    warped, step = np.empty_like(traces), max(MOST_CELLS * BLOCK // samples // (2 * reach + 1), 1)
    for row in range(0, len(traces), step):
        padded = np.pad(traces[row : row + step], ((0, 0), (reach, reach + spare)), "edge")
        # A trace's own level is no reason to shift it.
        level = np.median(padded[:, reach : reach + samples], axis=1, keepdims=True)
        levelled = np.nan_to_num(padded - level + np.median(reference)).astype(np.float32)
        shifts = _shifts(levelled, reference, variances, reach).repeat(BLOCK, axis=1)[:, :samples]
        warped[row : row + step] = np.take_along_axis(padded, np.arange(samples) + shifts, 1)
    return warped


def elastic(source: TraceSet, max_shift: str | None = None) -> Fitted:
    require_one_window(source)
    longest = number(max_shift, "the longest shift", 0, source.samples) if max_shift else None
    reach = max(round(longest or min(source.samples / 10, 200)), 1)
    compute.require_memory(
        4 * source.samples * (2 * reach + 1) // BLOCK, "It", "Crop first, or give a shorter shift."
    )
    trial = trial_of(source).astype(np.float32)
    # The first trace keeps its place, and so its sample numbers.
    reference = trial[0]
    variances = np.full_like(reference, reference.var() / 8)
    for _ in range(REFINEMENTS):
        warped = _warped(trial, reference, variances, reach)
        reference, spread = warped.mean(axis=0), warped.var(axis=0)
        variances = spread + np.median(spread) + reference.var() / 1000

    def apply(traces: TraceSet) -> TraceSet:
        info = noted(traces.info, f"elastic {reach}", align_window=[0, traces.samples])
        return Changed(
            traces, lambda rows: _warped(rows, reference, variances, reach), info, keeps_codes=True
        )

    return apply
