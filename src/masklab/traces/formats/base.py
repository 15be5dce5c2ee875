"""What a format's reader returns: named arrays that are read a range of rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError, size_text
from masklab.toolchain.elf import MAX_ELF_BYTES
from masklab.traces.base import Info


@dataclass(frozen=True)
class LazyArray:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    rows: Callable[[int, int], NDArray[Any]]
    #: Its rows are views of the page cache, so that large batches cost no memory of ours.
    is_mapped: bool = False
    #: Why it cannot be read at all, and the remedy: whole sentences that start with its name.
    fault: str | None = None
    #: Why it may not belong to the set, as a sentence. Unless it is the traces, it is then read
    #: only if the user names it.
    doubt: str | None = None
    #: The rows that the file has room for, but that were never written.
    unwritten: tuple[range, ...] = ()
    #: The same array with its two axes swapped, if that is at hand.
    transpose: "LazyArray | None" = None

    @classmethod
    def of(cls, array: NDArray[Any]) -> "LazyArray":
        def lazy(values: NDArray[Any]) -> LazyArray:
            return cls(
                values.shape, values.dtype, lambda start, stop: np.asarray(values[start:stop])
            )

        return replace(
            lazy(np.atleast_1d(array)), transpose=lazy(array.T) if array.ndim == 2 else None
        )

    @classmethod
    def unreadable(cls, fault: str) -> "LazyArray":
        """An array that a file has and we cannot read. That matters only if it is wanted."""

        def rows(start: int, stop: int) -> NDArray[Any]:
            raise InputError(fault)

        return cls((0,), np.dtype(object), rows, fault=fault)

    def columns(self, part: slice) -> "LazyArray":
        return replace(
            self,
            shape=(self.shape[0], len(range(self.shape[1])[part])),
            rows=lambda start, stop: self.rows(start, stop)[:, part],
            is_mapped=False,
            transpose=None,
        )

    def first_rows(self, count: int) -> "LazyArray":
        return replace(self, shape=(count, *self.shape[1:]), transpose=None)

    def first_gap(self, start: int, stop: int) -> range | None:
        """The first run of unwritten rows that reaches into `start:stop`."""
        gaps = (gap for gap in self.unwritten if max(gap.start, start) < min(gap.stop, stop))
        return next(gaps, None)


@dataclass(frozen=True)
class Contents:
    arrays: dict[str, LazyArray]
    info: Info = field(default_factory=Info)
    #: How many rows are traces, if not all.
    valid_traces: int | None = None
    #: The array that holds the traces, if the format leaves no choice.
    traces_at: str | None = None
    #: The format has no custom of whether a trace is a row or a column.
    may_be_transposed: bool = False
    #: The arrays that the file gives no name, such as columns of hex without a header.
    unnamed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def require_elf_size(byte_count: int) -> None:
    """Before the firmware in a file is read: compressed, a small file can hold a huge one."""
    if byte_count > MAX_ELF_BYTES:
        raise InputError(
            f"its elf has {size_text(byte_count)}, and masklab stores no firmware over "
            f"{size_text(MAX_ELF_BYTES)}. Restore the file from a copy, or delete that array."
        )
