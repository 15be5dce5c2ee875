"""Linear discriminant analysis of many bits at once, each a problem of two classes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

#: This part of the mean variance is added to each: noiseless samples may be linearly dependent.
RIDGE = 1e-5


class Discriminant(NamedTuple):
    pivot: NDArray[np.float32]
    weights: NDArray[np.float32]
    offsets: NDArray[np.float32]

    def log_odds(self, traces: NDArray[Any]) -> NDArray[np.float32]:
        """That each bit is 0: traces x bits."""
        return (traces - self.pivot) @ self.weights + self.offsets


class BitLda:
    """Gaussian templates with one covariance for both values of a bit, which is uniform."""

    def __init__(self, samples: int, bits: int) -> None:
        self._pivot: NDArray[np.float32] | None = None
        #: Sums of products: a constant 1 and the samples, times those and then times the bits.
        self._products = np.zeros((1 + samples, 1 + samples + bits))

    def update(self, traces: NDArray[Any], bits: NDArray[np.uint8]) -> None:
        if self._pivot is None:
            self._pivot = traces.mean(axis=0).astype(np.float32)
        rows = np.hstack(
            [np.ones((len(traces), 1), np.float32), traces - self._pivot, bits], dtype=np.float32
        )
        self._products += rows[:, : len(self._products)].T @ rows

    def fit(self) -> Discriminant:
        assert self._pivot is not None
        moments, edge = self._products / self._products[0, 0], len(self._products)
        mean, ones = moments[0, 1:edge], moments[0, edge:].clip(1e-9, 1 - 1e-9)
        total = moments[1:, 1:edge] - np.outer(mean, mean)
        total += np.eye(len(total)) * (RIDGE * total.trace() / len(total) + 1e-12)
        # From the mean of class 0 to that of class 1, for each bit.
        steps = (moments[1:, edge:] - np.outer(mean, ones)) / (ones * (1 - ones))
        # The covariance within classes is the total less one term, so one inverse serves all bits.
        weights = np.linalg.solve(total, steps)
        weights /= -np.maximum(1 - ones * (1 - ones) * (steps * weights).sum(axis=0), 1e-4)
        middles = mean[:, None] + (0.5 - ones) * steps
        return Discriminant(
            self._pivot,
            weights.astype(np.float32),
            -(weights * middles).sum(axis=0).astype(np.float32),
        )
