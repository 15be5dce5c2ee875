"""A few samples of every trace: enough to judge the row, at a small part of a t-test's cost."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

#: Neighbouring samples come in one cache line, so they are taken in clusters.
CLUSTERS, CLUSTER_SAMPLES = 4, 8
_MULTIPLIERS = np.random.default_rng(0).integers(0, 2**63, 4096, np.uint64) * 2 + 1


class Sketch(NamedTuple):
    """A summary of consecutive rows."""

    first_row: int
    values: NDArray[Any]
    #: True for group 1.
    groups: NDArray[np.bool_]
    #: Whether all samples of the whole trace are equal.
    is_flat: NDArray[np.bool_]


def sketch_of(traces: NDArray[Any], groups: NDArray[np.bool_], first_row: int) -> Sketch:
    """`traces` are checked, so each row is contiguous."""
    count, samples = traces.shape
    if samples <= CLUSTERS * CLUSTER_SAMPLES:
        values = traces.copy()
    else:
        step, size = samples // CLUSTERS, traces.itemsize
        clusters = as_strided(
            traces[:, (step - CLUSTER_SAMPLES) // 2 :],
            (count, CLUSTERS, CLUSTER_SAMPLES),
            (traces.strides[0], step * size, size),
        )
        # As one item each, since numpy is slow to copy such short runs.
        whole = clusters.view(f"V{CLUSTER_SAMPLES * size}")[:, :, 0]
        values = whole.copy().view(traces.dtype)
    is_flat = values[:, 0] == values[:, -1]
    for array in values, traces:
        if len(suspects := np.flatnonzero(is_flat)):
            rows = array[suspects]
            is_flat[suspects] = (rows == rows[:, :1]).all(axis=1)
    return Sketch(first_row, values, groups, is_flat)


def joined(sketches: list[Sketch]) -> Sketch:
    if len(sketches) == 1:
        return sketches[0]
    first_rows, *arrays = zip(*sketches, strict=True)
    return Sketch(first_rows[0], *map(np.concatenate, arrays))


def fingerprints(rows: NDArray[Any]) -> NDArray[np.uint64]:
    """Equal for equal rows. Their high bits depend on every byte."""
    data = np.ascontiguousarray(rows).view(np.uint8)
    if data.shape[1] % 8:
        data = np.pad(data, ((0, 0), (0, -data.shape[1] % 8)))
    words = data.view(np.uint64)
    # Floats of whole numbers end in many zeros, which a product would never fill.
    words = words ^ words >> np.uint64(32) if rows.dtype.kind == "f" else words
    return words @ _MULTIPLIERS[np.arange(words.shape[1]) % len(_MULTIPLIERS)]


def least_variance(values: NDArray[Any]) -> float:
    """Below this, a change is one of rounding: that of whole numbers, if these are."""
    return 1 / 12 if values.dtype.kind == "i" or (values == np.rint(values)).all() else 0.0
