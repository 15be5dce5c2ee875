"""Checks on what an accumulator is fed. They run first, so that a bad batch changes nothing."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from masklab.errors import InputError

Integers = NDArray[np.integer[Any]]
Singles = NDArray[np.float32]
Floats = NDArray[np.float64]
GROUP_NAMES = ("0 (fixed)", "1 (random)")


def checked_traces(traces: ArrayLike, samples: int | None, first_index: int = 0) -> NDArray[Any]:
    """As int16, float32 or float64, whichever is the first to hold the values exactly."""
    array = np.asarray(traces)
    if array.ndim != 2 or array.shape[1] == 0 or array.dtype.kind not in "biuf":
        raise InputError(
            f"Traces must be real numbers shaped (traces, samples); these are {array.dtype} "
            f"shaped {array.shape}."
        )
    if samples is not None and array.shape[1] != samples:
        raise InputError(
            f"These traces have {array.shape[1]} samples and the earlier ones {samples}. "
            "Use one accumulator for each length."
        )
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        trace, sample = np.argwhere(~np.isfinite(array))[0]
        raise InputError(
            f"Trace {first_index + trace}, sample {sample} is {array[trace, sample]}. "
            "Mend that trace, or leave it out."
        )
    dtype = next((t for t in (np.int16, np.float32) if np.can_cast(array.dtype, t)), np.float64)
    usable = array.dtype == dtype and array.flags.aligned and array.strides[1] == array.itemsize
    return array if usable else np.array(array, dtype, order="C")


def checked_groups(groups: ArrayLike, count: int, first_index: int = 0) -> NDArray[np.bool_]:
    """True for group 1."""
    array = np.asarray(groups)
    if array.shape not in ((count,), (count, 1)):
        raise InputError(
            f"There are {count} traces, and group labels shaped {array.shape}. Give one a trace."
        )
    array = array.reshape(count)
    is_wrong = (array != 0) & (array != 1)
    if is_wrong.any():
        trace = int(is_wrong.argmax())
        raise InputError(
            f"Trace {first_index + trace} is in group {array[trace]}. "
            "Label each trace 0 (fixed) or 1 (random)."
        )
    return np.asarray(array == 1)


def require_both_groups(counts: tuple[int, int]) -> None:
    for name, count in zip(GROUP_NAMES, counts, strict=True):
        if count == 0:
            raise InputError(f"Group {name} is empty. A t-test needs traces of both groups.")


def require_mergeable(own: Any, other: Any, *settings: str) -> None:
    if other is own or type(other) is not type(own):
        raise InputError(f"Merge another {type(own).__name__}, one that was fed other traces.")
    for name in ("samples", *settings):
        values = getattr(own, name), getattr(other, name)
        if None not in values and values[0] != values[1]:
            raise InputError(
                f"Cannot merge: one accumulator has {name} {values[0]} and the other {values[1]}."
            )
