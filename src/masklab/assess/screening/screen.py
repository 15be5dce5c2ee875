"""Runs every check on the rows of one file, as they pass on their way into a test."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.assess.screening import single_samples
from masklab.assess.screening.doubt import Doubt, Numbering
from masklab.assess.screening.drift import Drift
from masklab.assess.screening.interleaving import Interleaving
from masklab.assess.screening.jitter import Jitter
from masklab.assess.screening.odd_rows import OddRows
from masklab.assess.screening.repeats import Repeats
from masklab.assess.screening.single_samples import Quarters, Wander
from masklab.assess.screening.sketch import Sketch, joined, sketch_of
from masklab.traces.base import Info

#: Sketches are judged so many at a time, whatever the batches are.
CHUNK_ROWS = 8192
#: In bits. With less simulated noise than this, honest rows are flat, equal or far apart.
LEAST_NOISE = 0.25


@dataclass
class Screening:
    """What the checks found."""

    doubts: list[Doubt] = field(default_factory=list)
    #: Those about groups that were taken in turns, and the samples that then drift within a group.
    turns: list[Doubt] = field(default_factory=list)
    unsteady: NDArray[np.bool_] | bool = False

    def add(self, other: "Screening") -> None:
        self.doubts += other.doubts
        self.turns += other.turns
        self.unsteady = self.unsteady | other.unsteady


def can_be_screened(info: Info) -> bool:
    """A simulation without noise cannot. Nor can code that branches, which is a finding itself."""
    noise = info._capture.noise
    is_quiet = info.origin == "simulated" and noise is not None and noise < LEAST_NOISE
    return not is_quiet and info.branch is None


class Screen:
    """Screens `total` rows from `first_row` on. Files that are tested together share `repeats`."""

    def __init__(
        self, info: Info, samples: int, first_row: int, total: int, repeats: Repeats
    ) -> None:
        self._info, self._repeats = info, repeats
        self._odd_rows, self.drift = OddRows(), Drift(total)
        self._jitter, self._wander = Jitter(total, samples), Wander(samples)
        self._interleaving = Interleaving(first_row, total)
        self._limits: tuple[int, ...] = info.code_range or ()
        self._counts = np.zeros(2, np.int64)
        self._waiting: list[Sketch] = []

    def update(
        self,
        traces: NDArray[Any],
        groups: NDArray[np.bool_],
        first_row: int,
        stored_as: np.dtype[Any],
    ) -> None:
        if not self._limits and stored_as.kind in "iu":
            # Zero is as often padding as it is the lowest code.
            limits = np.iinfo(stored_as)
            self._limits = tuple(limit for limit in (limits.min, limits.max) if limit)
        self._counts += len(groups) - np.count_nonzero(groups), np.count_nonzero(groups)
        self._interleaving.update(groups, first_row)
        self._jitter.update(traces, first_row)
        self._waiting.append(sketch_of(traces, groups, first_row))
        if first_row + len(groups) - self._waiting[0].first_row >= CHUNK_ROWS:
            self._judge_waiting()

    def follow(self, quarters: Quarters) -> None:
        """Take note of the test's sums, after each batch."""
        self._wander.update(quarters)

    def _judge_waiting(self) -> None:
        if self._waiting:
            chunk, self._waiting = joined(self._waiting), []
            for check in (self._odd_rows, self._repeats, self.drift):
                check.update(chunk)

    def row_doubts(self, numbering: Numbering) -> list[Doubt]:
        """Those that no later row can lift."""
        self._judge_waiting()
        counts = int(self._counts[0]), int(self._counts[1])
        is_aligned = self._info._capture.align_window is not None
        return self._odd_rows.doubts(counts, numbering) + self._jitter.doubts(numbering, is_aligned)

    def result(
        self,
        numbering: Numbering,
        quarters: Quarters | None = None,
        farthest_row: Callable[[int], int | None] = lambda sample: None,
    ) -> Screening:
        doubts = self.row_doubts(numbering) + self.drift.doubts(numbering)
        if quarters is None:
            return Screening(doubts)
        axis = self._info._axis
        # A fault of whole rows shows in single samples too, and needs no second name.
        doubts = (
            doubts
            or self._wander.doubts(quarters, axis)
            or single_samples.spike_doubts(quarters, farthest_row, axis)
        )
        return Screening(
            doubts + single_samples.clipped_sample_doubts(quarters, self._limits, axis),
            self._interleaving.doubts(numbering),
            self._wander.unsteady(quarters),
        )
