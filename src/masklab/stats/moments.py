"""The mean and the central moments of each sample."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute
from masklab.errors import InputError
from masklab.stats.inputs import Floats


class Moments:
    """Up to an even power. Takes traces that are already checked."""

    def __init__(self, highest_power: int, samples: int) -> None:
        self.count = 0
        #: The mean, then the sums of (x - mean)^p for p = 2, 3, ...
        self.state = np.zeros((highest_power, samples))

    def update(self, traces: NDArray[Any], chosen: NDArray[np.bool_] | None = None) -> None:
        chosen = np.ones(len(traces), bool) if chosen is None else np.ascontiguousarray(chosen)
        _native.add_moments(self.state, self.count, traces, chosen, compute.native())
        self.count += int(chosen.sum())

    def merge(self, other: Self) -> None:
        _native.merge_moments(self.state, self.count, other.state, other.count)
        self.count += other.count

    def arrays(self) -> dict[str, Floats]:
        return {"moments": self.state}

    @property
    def mean(self) -> Floats:
        return self.state[0]

    def central(self, power: int) -> Floats:
        moment: Floats = self.state[power - 1] / self.count
        if not np.isfinite(moment).all():
            raise InputError(f"The samples are too large to raise to power {power}. Scale them.")
        return moment
