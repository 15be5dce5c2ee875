"""Which sample of a file each sample of a cropped or resampled set stands for."""

import math
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Positions = TypeVar("Positions", float, NDArray[np.float64])


class Axis(NamedTuple):
    """The set's n-th sample stands at `first + step · n`."""

    first: float = 0
    step: float = 1

    def exact(self, positions: Positions) -> Positions:
        return self.first + self.step * positions

    def number(self, position: int) -> int:
        return round(self.exact(position))

    def numbers(self, count: int) -> NDArray[np.intp]:
        return np.rint(self.exact(np.arange(count, dtype=float))).astype(np.intp)

    def position(self, number: int) -> int:
        """The first that stands at that number or after it."""
        return math.ceil((number - self.first) / self.step - 1e-9)

    def then(self, later: "Axis") -> "Axis":
        return Axis(self.exact(later.first), self.step * later.step)
