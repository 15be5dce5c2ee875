"""How much is clipped, and the level and variance over time that the report plots.

Both look at evenly spaced traces of each batch, so that they cost little beside the t-test.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.assess.screening.doubt import Doubt
from masklab.stats.inputs import checked_traces
from masklab.stats.moments import Moments
from masklab.traces.base import Batch

LOOKED_AT_SAMPLES = 1 << 15
DRIFT_POINTS = 200
#: Without a known range, an extreme value is a limit if this many samples sit on it, and more
#: than on the next value inwards: the tail of unclipped noise only thins.
PILE_UP = 10
#: Whole numbers that span fewer codes come from a coarse ADC, which piles them up too.
FEWEST_CODES = 8
#: With this part of the samples clipped, silence says nothing.
BLINDING_PART = 0.75


class Health:
    def __init__(self, total: int, code_range: tuple[int, int] | None) -> None:
        self._spacing, self._code_range = total / DRIFT_POINTS, code_range
        #: Rows of trace count, time (NaN if unknown), mean, and variance between traces.
        self.drift = np.empty((0, 4))
        #: Samples clipped, and samples looked at.
        self.clipping = np.zeros(2, np.int64)

    def update(self, batch: Batch, count: int) -> None:
        step = min(batch.traces.size // LOOKED_AT_SAMPLES, len(batch.traces) // 8)
        traces = batch.traces[:: max(step, 1)]
        self.clipping += (self._clipped(traces), traces.size)
        if self._is_due(count) and len(traces) > 1:
            time = np.nan if batch.timestamp is None else batch.timestamp[-1]
            moments = Moments(2, traces.shape[1])
            moments.update(checked_traces(traces, None))
            variance = moments.state[1].mean() / (len(traces) - 1)
            self.drift = np.vstack([self.drift, (count, time, moments.mean.mean(), variance)])

    def _is_due(self, count: float) -> bool:
        return not len(self.drift) or count - self.drift[-1, 0] >= self._spacing

    def merge(self, later: "Health") -> None:
        self.clipping += later.clipping
        for row in later.drift:
            self.drift = np.vstack([self.drift, row]) if self._is_due(row[0]) else self.drift

    def _clipped(self, traces: NDArray[Any]) -> int:
        if self._code_range:
            low, high = self._code_range
            return int(np.count_nonzero((traces <= low) | (traces >= high)))
        lowest, highest = traces.min(), traces.max()
        if traces.dtype.kind != "f" and int(highest) - int(lowest) < FEWEST_CODES:
            return 0
        clipped = 0
        for limit, extreme in (lowest, np.min), (highest, np.max):
            at_limit = traces == limit
            if PILE_UP <= (count := np.count_nonzero(at_limit)) < traces.size:
                inner = np.count_nonzero(traces == extreme(traces[~at_limit]))
                clipped += count if count > inner + 3 * inner**0.5 else 0
        return clipped

    def doubts(self) -> list[Doubt]:
        clipped, seen = self.clipping
        return [Doubt(note) for note in self.warnings() if clipped > BLINDING_PART * seen]

    def warnings(self) -> list[str]:
        clipped, seen = self.clipping
        if not clipped:
            return []
        return [
            f"About {100 * clipped / seen:.2g}% of the samples are clipped, which can hide a "
            "leak. Lower the gain."
        ]
