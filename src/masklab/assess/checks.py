"""All that is checked of the traces beside the tests, file by file, and what a file keeps of it."""

import json
from dataclasses import asdict, replace
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from masklab.assess.screening.doubt import Doubt
from masklab.assess.screening.fixed_group import FixedGroup
from masklab.assess.screening.repeats import Repeats
from masklab.assess.screening.screen import Screen, Screening, can_be_screened
from masklab.assess.sums import Sums
from masklab.traces.base import Batch, Info, TraceSet


class Checks:
    def __init__(self, info: Info, samples: int, total: int, has_bench: bool) -> None:
        """Without a bench, as for traces straight from the emulator, no row can be faulty."""
        self._info, self._samples = info, samples
        self._has_bench = has_bench and can_be_screened(info)
        self._repeats = Repeats(total, may_lack_noise=info.origin == "unknown")
        #: What was found in the files that are done, and in captures that this one resumes.
        self._found = Screening()
        #: The set that the rows come from, if it is known.
        self.traces: TraceSet | None = None
        self.start_file(0, total)

    def start_file(self, first_row: int, stop: int) -> None:
        self._rows = range(first_row, stop)
        self._screen = Screen(self._info, self._samples, first_row, len(self._rows), self._repeats)
        self.fixed_group = FixedGroup(self._info._capture.decrypt)

    def update(
        self,
        batch: Batch,
        traces: NDArray[Any],
        groups: NDArray[np.bool_],
        first_row: int,
        sums: Sums,
    ) -> None:
        """After `sums` have taken in the batch, whose `traces` and `groups` are checked."""
        if self._has_bench and len(traces):
            self._screen.update(traces, groups, first_row, batch.traces.dtype)
            self._screen.follow(sums.quarters)

    def _numbers(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        return rows if self.traces is None else self.traces._numbers(rows)

    def number_of(self, row: int) -> int:
        return int(self._numbers(np.array([row]))[0])

    def _farthest_row(self, sample: int) -> int | None:
        if self.traces is None or self.traces._is_live:
            return None
        spans = self.traces._spans(self._rows.start, [self._rows.stop])
        values = np.concatenate([self.traces.read(*s).traces[:, sample].copy() for s in spans])
        return self.number_of(self._rows.start + int(np.abs(values - np.median(values)).argmax()))

    def _of_this_file(self, sums: Sums) -> Screening:
        found = Screening(self.fixed_group.doubts(sums.counts[0], self._numbers))
        if self._has_bench and any(sums.counts):
            found.add(self._screen.result(self._numbers, sums.quarters, self._farthest_row))
        return found

    def end_file(self, name: str, sums: Sums) -> None:
        """For one of several."""
        found = self._of_this_file(sums)
        for doubts in found.doubts, found.turns:
            doubts[:] = [replace(doubt, reason=f"{name}: {doubt.reason}") for doubt in doubts]
        self._found.add(found)
        self.start_file(self._rows.stop, self._rows.stop)

    def result(self, sums: Sums) -> Screening:
        """`sums` are of the file that has not ended."""
        found = self._of_this_file(sums)
        found.add(self._found)
        found.doubts += self._repeats.doubts(self._numbers)
        return found

    def save(self, stored: h5py.Group) -> None:
        stored["fixed_group"] = self.fixed_group.table
        if self._has_bench:
            doubts = self._found.doubts + self._screen.row_doubts(self._numbers)
            doubts += self._repeats.doubts(self._numbers)
            stored["doubts"] = json.dumps([asdict(doubt) for doubt in doubts])
            if self._screen.drift.pairs:
                stored["pairs"] = np.concatenate(self._screen.drift.pairs).astype(np.float64)

    def load(self, stored: h5py.Group, count: int) -> None:
        """A file of an earlier release has none of these."""
        self.start_file(count, max(count, self._rows.stop))
        if "fixed_group" in stored:
            self.fixed_group.table = stored["fixed_group"][:]
        if "doubts" in stored:
            self._found.doubts = [Doubt(**each) for each in json.loads(stored["doubts"][()])]
        if "pairs" in stored:
            self._screen.drift.pairs = [stored["pairs"][:]]
