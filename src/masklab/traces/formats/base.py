"""What a format's reader returns: named arrays that are read a range of rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.traces.base import Info


@dataclass(frozen=True)
class LazyArray:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    rows: Callable[[int, int], NDArray[Any]]
    #: Its rows are views of the page cache, so that large batches cost no memory of ours.
    is_mapped: bool = False

    def columns(self, part: slice) -> "LazyArray":
        width = len(range(self.shape[1])[part])
        return LazyArray((self.shape[0], width), self.dtype, lambda a, b: self.rows(a, b)[:, part])


@dataclass(frozen=True)
class Contents:
    arrays: dict[str, LazyArray]
    info: Info = field(default_factory=Info)
    #: How many rows are traces, if not all.
    valid_traces: int | None = None
