"""The fixed group should have one input, and that input one output."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from masklab.assess.screening.doubt import Doubt, Numbering
from masklab.assess.screening.sketch import fingerprints
from masklab.traces.base import Batch

MOST_KEPT = 64
#: An input with this part of the fixed group is a fixed input of its own.
LEAST_PART = 0.1
INPUT, OUTPUT, ROW, TIMES = range(4)


class FixedGroup:
    def __init__(self, decrypts: bool) -> None:
        self._given, self._result = ("plaintext", "ciphertext")[:: -1 if decrypts else 1]
        #: The commonest pairs of input and output: both fingerprints, first row, and times seen.
        self.table = np.empty((0, 4), np.uint64)

    def update(self, batch: Batch, groups: NDArray[np.bool_], first_row: int) -> None:
        arrays, rows = batch.arrays(), np.flatnonzero(~groups)
        inputs = [arrays[name] for name in ("key", self._given, "nonce", "ad") if name in arrays]
        if not inputs or not len(rows):
            return
        output = arrays.get(self._result, np.zeros((len(groups), 1), np.uint8))
        columns = [array.take(rows, axis=0) for array in (*inputs, output)]
        times = np.ones(len(rows), np.intp)
        if all(column[1:].tobytes() == column[:-1].tobytes() for column in columns):
            columns, rows, times = (
                [column[:1] for column in columns],
                rows[:1],
                times[:1] * len(rows),
            )
        prints = fingerprints(np.hstack(columns[:-1])), fingerprints(columns[-1])
        counted = (array.astype(np.uint64) for array in (first_row + rows, times))
        self._add(np.column_stack([*prints, *counted]))

    def merge(self, later: Self) -> None:
        self._add(later.table)

    def _add(self, entries: NDArray[np.uint64]) -> None:
        if len(entries) == 1 and self.table[:1, :ROW].tolist() == entries[:, :ROW].tolist():
            self.table[0, TIMES] += entries[0, TIMES]  # as nearly always
            return
        table = np.vstack([self.table, entries])
        _, firsts, kinds = np.unique(
            table[:, INPUT] * np.uint64(3) + table[:, OUTPUT],
            return_index=True,
            return_inverse=True,
        )
        times = np.bincount(kinds, table[:, TIMES].astype(float))
        table = table[firsts]
        table[:, TIMES] = times
        self.table = table[np.lexsort((table[:, ROW], -times))[:MOST_KEPT]]

    @property
    def usual_input(self) -> int | None:
        """Its fingerprint; None if no input recurs."""
        return int(self.table[0, INPUT]) if self.table[:1, TIMES].sum() > 1 else None

    def doubts(self, fixed_traces: int, numbering: Numbering) -> list[Doubt]:
        by_input = [
            self.table[self.table[:, INPUT] == value]
            for value in dict.fromkeys(self.table[:, INPUT])
        ]
        for entries in by_input:
            if len(entries) > 1:
                one, other = numbering(entries[:2, ROW].astype(np.intp))
                return [
                    Doubt(
                        f"One input has several outputs, as in traces {one} and {other}. So the "
                        "code does not compute what its description says, or an input is not "
                        "recorded. Check each argument's size and shares, the output's too."
                    )
                ]
        least = max(LEAST_PART * fixed_traces, 10)
        if len(common := [entries[0] for entries in by_input if entries[0, TIMES] >= least]) > 1:
            one, other = numbering(np.array(common)[:2, ROW].astype(np.intp))
            return [
                Doubt(
                    f"The fixed group has {len(common)} inputs, as in traces {one} and {other}, "
                    "and their leaks can cancel. Test each alone with --exclude, or keep each "
                    "capture in a file of its own."
                )
            ]
        return []
