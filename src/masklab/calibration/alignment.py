"""Finds the sample at which each emulated cycle shows in measured traces.

It goes by what varies from trace to trace. The mean trace repeats with every loop and round, but
the data of one cycle match only that cycle.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.stats.inputs import Singles

MOST_TRACES = 400
#: The chip may gain or lose so many cycles against the emulator, in all.
MOST_SLIP = 64
#: A slip must match better by as much as so many usual cycles, and more for each further cycle.
SLIP_PENALTY, FURTHER_PENALTY = 3, 0.3


class Alignment(NamedTuple):
    samples_per_cycle: int
    #: Whether more power gives a lower sample.
    is_inverted: bool
    #: The sample at which the chip's cycle 0 shows most. It may lie outside the traces.
    first_sample: int
    #: For each emulated cycle, the chip's.
    cycles: NDArray[np.intp]

    @property
    def slips(self) -> int:
        """The cycles that the chip took more, and those that it took fewer."""
        return int(np.abs(np.diff(self.cycles) - 1).sum())

    def on_the_chips_clock(self, values: Singles) -> Singles:
        """Both have cycles on their first axis."""
        moved = np.zeros((self.cycles.max() + 1, *values.shape[1:]), np.float32)
        np.add.at(moved, self.cycles, values)
        return moved

    def by_cycle(self, traces: Singles, earlier: int) -> tuple[NDArray[np.intp], Singles]:
        """The chip's cycles that the traces hold, and cycles x traces x their samples. Each is
        taken to start so many samples before it shows most."""
        starts = (
            self.first_sample - earlier + self.samples_per_cycle * np.arange(self.cycles.max() + 1)
        )
        (held,) = np.nonzero((starts >= 0) & (starts + self.samples_per_cycle <= traces.shape[1]))
        return held, traces[:, starts[held, None] + np.arange(self.samples_per_cycle)].swapaxes(
            0, 1
        )


def memory(traces: Singles) -> float:
    """The part of a sample that lingers in the next."""
    return float((traces[:, 1:] * traces[:, :-1]).sum() / max((traces**2).sum(), 1e-30))


def _diagonals(covariances: Singles, step: int) -> Singles:
    """For each first sample, from that at which only the last cycle is in the traces."""
    cycles, samples = covariances.shape
    sums = np.zeros(samples + step * (cycles - 1), np.float32)
    for cycle, row in enumerate(covariances[::-1]):
        sums[step * cycle :][:samples] += row
    return sums


def _best_path(scores: Singles) -> NDArray[np.intp]:
    """A column for each row, by Viterbi's algorithm."""
    columns = np.arange(scores.shape[1])
    usual = np.sqrt(np.mean(scores.max(axis=1)[scores.any(axis=1)] ** 2))
    further = np.abs(columns[:, None] - columns) - 1
    penalties = (usual * (further >= 0) * (SLIP_PENALTY + FURTHER_PENALTY * further)).astype(
        np.float32
    )
    totals, origins = np.zeros(len(columns), np.float32), []
    for row in scores:
        candidates = totals - penalties
        origins.append(candidates.argmax(axis=1))
        totals = candidates[columns, origins[-1]] + row
    path = [totals.argmax()]
    for origin in origins[:0:-1]:
        path.append(origin[path[-1]])
    return np.array(path[::-1])


def align(predicted: Singles, traces: Singles, samples_per_cycle: Sequence[int]) -> Alignment:
    """`predicted` is cycles x traces. Both are less their means, and neither is all zeros."""
    sharpened = traces[:MOST_TRACES].copy()
    sharpened[:, 1:] -= memory(sharpened) * traces[:MOST_TRACES, :-1]
    covariances = predicted[:, :MOST_TRACES] @ sharpened
    sums = {step: _diagonals(covariances, step) for step in samples_per_cycle}
    step = max(sums, key=lambda step: np.abs(sums[step]).max())
    best = int(np.abs(sums[step]).argmax())
    first, is_inverted = best - step * (len(predicted) - 1), bool(sums[step][best] < 0)

    emulated, slips = np.arange(len(predicted)), np.arange(-MOST_SLIP, MOST_SLIP + 1)
    samples = first + step * (emulated[:, None] + slips)
    inside = samples.clip(0, traces.shape[1] - 1)
    scores = covariances[emulated[:, None], inside] * (samples == inside)
    cycles = emulated + slips[_best_path(-scores if is_inverted else scores)]
    return Alignment(step, is_inverted, first + step * int(cycles.min()), cycles - cycles.min())
