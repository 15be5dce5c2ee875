"""A trace set without the traces that fail a test."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from masklab.traces.base import Batch, FileRows, TraceSet, concatenated
from masklab.traces.derived import Mapped

SHOWN_ROWS = 6
#: Below this chance, the groups did not lose their traces alike.
UNEVEN_ALPHA = 1e-4


class Selected(Mapped):
    """The traces that pass a test. It reads the set once to find them."""

    def __init__(
        self, source: TraceSet, is_kept: Callable[[Batch], NDArray[np.bool_]], reason: str
    ) -> None:
        """`reason` says what the others are, as in "are outliers"."""
        dropped, self._by_group = [np.empty(0, np.intp)], np.zeros(2, np.int64)
        self._group_sizes = np.zeros(2, np.int64)
        for start, stop in source._spans(0, [len(source)]):
            batch = source.read(start, stop)
            dropped.append(start + np.flatnonzero(~is_kept(batch)))
            if batch.group is not None:
                self._group_sizes += np.bincount(batch.group, minlength=2)[:2]
                self._by_group += np.bincount(batch.group[dropped[-1] - start], minlength=2)[:2]
        self._dropped, self._reason = np.concatenate(dropped), reason
        #: For each dropped trace, the kept ones before it.
        self._kept_before = self._dropped - np.arange(len(self._dropped))
        super().__init__(source, lambda batch: batch)

    def __len__(self) -> int:
        return len(self.source) - len(self._dropped)

    def _in_source(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        return rows + np.searchsorted(self._kept_before, rows, "right")

    def _read(self, start: int, stop: int) -> Batch:
        rows, batches = self._in_source(np.arange(start, stop)), [self.source.read(0, 0)]
        for first, end in self.source._spans(rows[0], [rows[-1] + 1]) if len(rows) else ():
            arrays, wanted = self.source.read(first, end).arrays(), rows[rows < end]
            batches.append(
                Batch(**{n: a[wanted[wanted >= first] - first] for n, a in arrays.items()})
            )
        return concatenated(batches[1:] or batches)

    def _files(self) -> list[FileRows]:
        files = (
            FileRows(
                file.source, *(row - int(np.searchsorted(self._dropped, row)) for row in file[1:])
            )
            for file in self.source._files()
        )
        return [file for file in files if file.start < file.stop]

    def _numbers(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        return self.source._numbers(self._in_source(rows))

    def warnings(self) -> list[str]:
        if not len(self._dropped):
            return self.source.warnings()
        first = ", ".join(map(str, self.source._numbers(self._dropped[:SHOWN_ROWS])))
        note = (
            f"{len(self._dropped):,} of {len(self.source):,} traces {self._reason}, and were left "
            f"out: {first}{', ...' if len(self._dropped) > SHOWN_ROWS else ''}."
        )
        if self._by_group.any():
            note += " {:,} are of the fixed group, and {:,} of the random one.".format(
                *self._by_group
            )
        return [*self.source.warnings(), note]

    def _doubts(self) -> list[str]:
        """If one group lost far more traces than the other, what was dropped is itself a leak."""
        from scipy.stats import fisher_exact

        table = [self._by_group, self._group_sizes - self._by_group]
        if not self._by_group.any() or fisher_exact(table).pvalue > UNEVEN_ALPHA:
            return self.source._doubts()
        uneven = (
            "{:,} traces of the fixed group {reason}, and {:,} of the random one. So being one "
            "depends on the input, and may be the leak. Test without that step."
        )
        return [*self.source._doubts(), uneven.format(*self._by_group, reason=self._reason)]
