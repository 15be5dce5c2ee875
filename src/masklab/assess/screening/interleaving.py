"""Groups that were taken in turns. Whatever changed on the bench meanwhile looks like a leak."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from masklab.assess.screening.doubt import Doubt, Numbering
from masklab.stats.inputs import Floats

#: A fault: the group changes so many times less often than under a coin of the same bias.
RUN_FACTOR = 4
#: A fault: the stretch of the set that a trace is in tells this part of its group's variance.
STRETCHES, TOLD_PART = 8, 0.1
#: Either must also be this far from chance.
SIGMAS = 6
#: Drift that no check can see may still give a t of about the threshold.
SAFETY = 2
SIGMAS_IN_MEDIAN_DEVIATION = 0.6745


class Interleaving:
    def __init__(self, first_row: int, total: int) -> None:
        self._edges = [first_row + total * index // STRETCHES for index in range(STRETCHES + 1)]
        #: For each stretch: its traces, and those of group 1.
        self._counts = np.zeros((2, STRETCHES))
        self._switches = 0
        self._last: bool | None = None

    def update(self, groups: NDArray[np.bool_], first_row: int) -> None:
        cuts = [max(edge - first_row, 0) for edge in self._edges]
        for index, (start, stop) in enumerate(pairwise(cuts)):
            if len(part := groups[start:stop]):
                self._counts[:, index] += len(part), np.count_nonzero(part)
        self._switches += np.count_nonzero(groups[1:] != groups[:-1])
        self._switches += self._last not in (None, bool(groups[0]))
        self._last = bool(groups[-1])

    def doubts(self, numbering: Numbering) -> list[Doubt]:
        sizes, ones = self._counts[:, self._counts[0] > 0]
        if (total := sizes.sum()) < SIGMAS**2:
            return []
        bias = ones.sum() / total
        variance = bias * (1 - bias)
        expected = 2 * total * variance
        has_runs = self._switches < min(
            expected / RUN_FACTOR, expected - SIGMAS * 2 * variance * total**0.5
        )
        told = sizes @ (ones / sizes - bias) ** 2
        if variance and not has_runs and told < variance * max(TOLD_PART * total, 2 * SIGMAS**2):
            return []
        first, last = numbering(self._edges[0] + np.array([0, int(total) - 1]))
        return [
            Doubt(
                f"The groups were not interleaved: in traces {first} to {last} the group changes "
                f"{self._switches:,} times, and not evenly. So a change on the bench can hide or "
                "fake a leak. Capture again, and let a coin pick each trace's group."
            )
        ]


def beyond_the_bench(t: Floats, means: tuple[Floats, Floats] | None) -> Floats:
    """What is left of t, where the groups were taken in turns, once the bench is allowed for.

    A change in offset, gain or timing moves all samples by one rule, and a leak does not. `means`
    are the groups', for a test of order 1.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        if means is None:
            excess = t - np.nanmedian(t)
            spread = np.nanmedian(np.abs(excess)) / SIGMAS_IN_MEDIAN_DEVIATION
            return excess / max(spread, 1) / SAFETY
        difference, middle = means[0] - means[1], means[1]
        slope = np.gradient(middle) if len(middle) > 1 else middle
        changes = np.column_stack([np.ones_like(middle), middle, slope])
        left = difference - changes @ np.linalg.lstsq(changes, difference, rcond=None)[0]
        return t * (left / difference).clip(0, 1) / SAFETY
