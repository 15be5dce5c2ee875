"""Faults of single samples, which a sketch may miss: drift, spikes and clipping.

They are read from the sums that the t-test keeps of every sample anyway.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from masklab.assess.screening.doubt import Doubt
from masklab.assess.screening.drift import DRIFT_PART, REMEDY
from masklab.stats.inputs import Floats
from masklab.stats.moments import Moments
from masklab.traces.axis import Axis

#: For each group, the moments of its even and of its odd traces.
Quarters = Sequence[Sequence[Moments]]
#: A fault: the variances of a group's halves differ so many times, and by so many σ.
SPIKE_FACTOR, SPIKE_SIGMAS, FEWEST_TRACES = 4, 8, 20
#: The chances below which a sample counts as not steady, and as drifting.
UNSTEADY, DRIFTING = 1e-3, 1e-12


class Wander:
    """How the mean of each sample moves from batch to batch, within the groups."""

    def __init__(self, samples: int) -> None:
        self._counts, self._means = [0, 0], np.zeros((2, samples))
        #: The sum of squares between batches, and its degrees of freedom.
        self._between, self._freedom = np.zeros(samples), 0

    def update(self, quarters: Quarters) -> None:
        for group, (even, odd) in enumerate(quarters):
            before, count = self._counts[group], even.count + odd.count
            if count > before:
                mean = even.mean + (odd.mean - even.mean) * (odd.count / count)
                if before:
                    weight = before * count / (count - before)
                    self._between += weight * (mean - self._means[group]) ** 2
                    self._freedom += 1
                self._counts[group], self._means[group] = count, mean

    def _exceeds_chance(self, variance: Floats, chance: float) -> NDArray[np.bool_]:
        from scipy.special import chdtri

        return self._between > variance * chdtri(max(self._freedom, 1), chance)

    def unsteady(self, quarters: Quarters) -> NDArray[np.bool_]:
        return self._exceeds_chance(_variance(quarters), UNSTEADY)

    def doubts(self, quarters: Quarters, axis: Axis) -> list[Doubt]:
        variance = _variance(quarters)
        # One rare event in a short batch is no drift, and leaves its sample quieter than most.
        usual = np.maximum(variance, np.median(variance))
        parts = self._between / np.maximum(usual * sum(self._counts), 1e-300)
        parts *= self._exceeds_chance(usual, DRIFTING)
        if parts.max() <= DRIFT_PART:
            return []
        return [
            Doubt(
                f"The level of sample {axis.number(int(parts.argmax()))} drifts or steps over the "
                f"traces, which makes up {parts.max():.0%} of its variance. {REMEDY}"
            )
        ]


def _variance(quarters: Quarters) -> Floats:
    """Within the groups."""
    parts = [part for halves in quarters for part in halves]
    return np.sum([part.state[1] for part in parts], 0) / max(sum(part.count for part in parts), 1)


def spike_doubts(
    quarters: Quarters, farthest_row: Callable[[int], int | None], axis: Axis
) -> list[Doubt]:
    """A few wild values in one sample fall unevenly on the even and the odd traces."""
    for even, odd in quarters:
        if (count := min(even.count, odd.count)) < FEWEST_TRACES:
            continue
        variances = np.stack([even.central(2), odd.central(2)])
        usual = np.maximum(variances.min(axis=0), np.median(variances))
        factor = max(SPIKE_FACTOR, np.exp(SPIKE_SIGMAS * 2 / count**0.5))
        # Where most samples never vary, a rare step of the ADC would pass for a spike.
        excess = np.where(usual > 0, variances.max(axis=0) - factor * usual, 0)
        if excess.max() > 0:
            row = farthest_row(sample := int(excess.argmax()))
            remedy = "" if row is None else f", or leave trace {row} out: --exclude {row}:{row + 1}"
            return [
                Doubt(
                    f"A few traces have a spike at sample {axis.number(sample)}, which makes up "
                    f"most of its variance. Check the probe and the supply{remedy}."
                )
            ]
    return []


def clipped_sample_doubts(quarters: Quarters, limits: Sequence[float], axis: Axis) -> list[Doubt]:
    """`limits` are the codes at which the ADC clips, as far as they are known."""
    parts = [part for halves in quarters for part in halves if part.count]
    is_clipped = np.zeros(len(parts[0].mean), bool)
    for limit in limits:
        is_clipped |= np.all([np.abs(part.mean - limit) < 0.1 for part in parts], axis=0)
    if not len(clipped := axis.numbers(len(is_clipped))[is_clipped]):
        return []
    return [
        Doubt(
            f"{len(clipped):,} of the samples, from {clipped[0]} to {clipped[-1]}, are clipped in "
            "nearly every trace, so no leak can show there. Lower the gain, or test the others "
            "alone, as in --samples START:STOP."
        )
    ]
