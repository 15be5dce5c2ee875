"""Gaussian templates of a byte, whose means are linear in its bits (Schindler et al., CHES
2005)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.stats.inputs import Floats

BYTE_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(float)
#: This part of the mean variance is added to each: noiseless samples may be linearly dependent.
RIDGE = 1e-4


class ByteTemplate:
    """A second byte is known in the attack too. What that explains is taken off the samples, and so
    is never mistaken for the first."""

    def __init__(self, points: NDArray[np.intp]) -> None:
        self.points, self._pivot = points, np.empty(0)
        #: Sums of products of a constant 1, the known bits, the byte's bits and the samples.
        self._products = np.zeros((17 + len(points),) * 2)

    def _given(self, known: NDArray[np.uint8]) -> Floats:
        return np.column_stack([np.ones(len(known)), BYTE_BITS[known]])

    def update(
        self, traces: NDArray[Any], values: NDArray[np.uint8], known: NDArray[np.uint8]
    ) -> None:
        samples = traces[:, self.points].astype(float)
        self._pivot = self._pivot if len(self._pivot) else samples.mean(axis=0)
        rows = np.hstack([self._given(known), BYTE_BITS[values], samples - self._pivot])
        self._products += rows.T @ rows

    def fit(self) -> None:
        moments, edge = self._products / self._products[0, 0], 17
        slopes = np.linalg.lstsq(moments[:edge, :edge], moments[:edge, edge:], rcond=1e-9)[0]
        noise = moments[edge:, edge:] - slopes.T @ moments[:edge, edge:]
        noise += np.eye(len(noise)) * RIDGE * moments[edge:, edge:].trace() / len(noise)
        self._of_given, means = slopes[:9], BYTE_BITS @ slopes[9:]
        self._weights = np.linalg.solve(noise, means.T)
        self._offsets = -np.einsum("vp,pv->v", means, self._weights) / 2

    def log_likelihoods(self, traces: NDArray[Any], known: NDArray[np.uint8]) -> Floats:
        """Traces x the byte's 256 values, with 0 for each trace's likeliest."""
        samples = traces[:, self.points] - self._pivot - self._given(known) @ self._of_given
        logs = samples @ self._weights + self._offsets
        return logs - logs.max(axis=1, keepdims=True)


def of_xor(first: Floats, second: Floats) -> Floats:
    """From the log-likelihoods of two bytes to those of their XOR, up to a constant."""
    from scipy.linalg import hadamard

    transform = hadamard(256, dtype=float)
    joint = ((np.exp(first) @ transform) * (np.exp(second) @ transform)) @ transform
    return np.log(np.maximum(joint / joint.max(axis=1, keepdims=True), 1e-12))
