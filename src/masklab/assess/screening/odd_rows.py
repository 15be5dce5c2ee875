"""Traces that are blank, saturated, or far from all the others. One can hide any leak."""

import numpy as np
from numpy.typing import NDArray

from masklab.assess.screening.doubt import Doubt, Numbering, about_rows, imbalance
from masklab.assess.screening.sketch import CLUSTER_SAMPLES, Sketch, least_variance

#: A row is far if this part of its samples lie so many σ from their group's median.
FAR_SIGMAS, FAR_PART = 8, 1 / 3
REFERENCE_ROWS, FEWEST_REFERENCE_ROWS = 128, 30
SIGMAS_IN_MIDDLE_HALF = 1.349
#: Flat rows are a fault if noise would make one in fewer than this part of all sets.
CHANCE = 1e-3
MOST_NAMED = 10_000


class Marked:
    """The rows that have some fault: how many in each group, and which the first ones are."""

    def __init__(self) -> None:
        self.counts = np.zeros(2, np.int64)
        self.rows = np.empty(0, np.intp)

    def add(self, sketch: Sketch, rows: NDArray[np.intp]) -> None:
        self.counts += np.bincount(sketch.groups[rows], minlength=2)
        self.rows = np.append(self.rows, sketch.first_row + rows[: MOST_NAMED - len(self.rows)])

    def doubts(
        self, counts: tuple[int, int], numbering: Numbering, fault: str, remedy: str
    ) -> list[Doubt]:
        if not len(self.rows):
            return []
        reason = about_rows(numbering(self.rows), int(self.counts.sum()), fault, remedy)
        return [Doubt(reason, adds=imbalance(self.counts, counts))]


class OddRows:
    def __init__(self) -> None:
        self._flat, self._far, self._flat_and_far = Marked(), Marked(), Marked()
        #: In rows that are not flat: the neighbouring samples that were equal, and those seen.
        self._neighbours = np.zeros(2, np.int64)
        self._width = 0
        #: For each group, the latest rows that were enough to tell what is usual.
        self._references: dict[bool, NDArray[np.generic]] = {}

    def update(self, sketch: Sketch) -> None:
        self._width = sketch.values.shape[1]
        self._flat.add(sketch, np.flatnonzero(sketch.is_flat))
        for group in (False, True):
            members = np.flatnonzero((sketch.groups == group) & ~sketch.is_flat)
            reference = sketch.values[members[:: max(len(members) // REFERENCE_ROWS, 1)]]
            are_equal = reference[:, 1:] == reference[:, :-1]
            self._neighbours += (np.count_nonzero(are_equal), are_equal.size)
            if len(reference) >= FEWEST_REFERENCE_ROWS:
                self._references[group] = reference
            if group in self._references:
                far = _far_rows(sketch, group, self._references[group])
                self._far.add(sketch, far[~sketch.is_flat[far]])
                self._flat_and_far.add(sketch, far[sketch.is_flat[far]])

    def doubts(self, counts: tuple[int, int], numbering: Numbering) -> list[Doubt]:
        # A coarse ADC, or a very short trace, gives flat rows without any fault.
        equal, seen = self._neighbours
        flat_by_chance = sum(counts) * ((equal + 1) / (seen + 2)) ** (self._width - 1)
        flat = self._flat if flat_by_chance < CHANCE else self._flat_and_far
        self._far.rows.sort()
        flat.rows.sort()
        return flat.doubts(
            counts,
            numbering,
            "blank or saturated, with all samples equal",
            "Check the trigger, the gain and whatever wrote the file",
        ) + self._far.doubts(
            counts,
            numbering,
            f"over {FAR_SIGMAS} σ from the others at many samples",
            "Check the trigger and the probe",
        )


def _far_rows(sketch: Sketch, group: bool, reference: NDArray[np.generic]) -> NDArray[np.intp]:
    quartiles = np.array([1, 2, 3]) * len(reference) // 4
    low, median, high = np.sort(reference, axis=0)[quartiles].astype(float)
    sigmas = (high - low) / SIGMAS_IN_MIDDLE_HALF
    # A sample that is nearly always one value has no σ of its own to go by.
    least = max(float(np.median(sigmas)), least_variance(reference) ** 0.5)
    reach = FAR_SIGMAS * np.maximum(sigmas, least) if least else np.full_like(sigmas, np.inf)
    # A far row is far in one sample of several clusters too, so look at those first.
    is_suspect = np.zeros(len(sketch.groups), bool)
    for column in range(0, len(reach), CLUSTER_SAMPLES if len(reach) > 16 else 1):
        values = np.ascontiguousarray(sketch.values[:, column])
        lowest, highest = median[column] - reach[column], median[column] + reach[column]
        if values.min() < lowest or values.max() > highest:
            is_suspect |= (values < lowest) | (values > highest)
    suspects = np.flatnonzero(is_suspect & (sketch.groups == group))
    are_far = np.abs(sketch.values[suspects] - median) > reach
    return suspects[are_far.mean(axis=1) >= FAR_PART]
