"""Traces that are blank, saturated, or far from all the others. One can hide any leak."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.assess.screening.doubt import Doubt, Numbering, about_rows, imbalance
from masklab.assess.screening.sketch import Sketch, least_variance
from masklab.stats.inputs import Floats

#: A row is far if this part of its samples lie so many σ from both groups' medians.
FAR_SIGMAS, FAR_PART = 8, 1 / 3
REFERENCE_ROWS, FEWEST_REFERENCE_ROWS = 128, 30
SIGMAS_IN_MIDDLE_HALF = 1.349
#: Flat rows are a fault if noise would make one in fewer than this part of all sets.
CHANCE = 1e-3
MOST_NAMED = 10_000
FOLDED_ROWS = 32


class Marked:
    """The rows that have some fault: how many in each group, and which the first ones are."""

    def __init__(self) -> None:
        self.counts = np.zeros(2, np.int64)
        self.rows = np.empty(0, np.intp)

    def add(self, sketch: Sketch, rows: NDArray[np.intp]) -> None:
        if len(rows):
            self.counts += np.bincount(sketch.groups[rows], minlength=2)
            named = sketch.first_row + rows[: MOST_NAMED - len(self.rows)]
            self.rows = np.append(self.rows, named)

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
        #: The lowest and the highest usual value of each sample, by the latest rows that told.
        self._bounds: Floats | None = None

    def update(self, sketch: Sketch) -> None:
        self._width = sketch.values.shape[1]
        self._flat.add(sketch, np.flatnonzero(sketch.is_flat))
        # Usually all is within the bounds of the chunk before, and nothing more need be done.
        if self._bounds is not None and _is_within(sketch.values, self._bounds):
            return
        references = []
        for group in (False, True):
            members = np.flatnonzero((sketch.groups == group) & ~sketch.is_flat)
            reference = sketch.values[members[:: max(len(members) // REFERENCE_ROWS, 1)]]
            are_equal = reference[:, 1:] == reference[:, :-1]
            self._neighbours += (np.count_nonzero(are_equal), are_equal.size)
            references += [reference] if len(reference) >= FEWEST_REFERENCE_ROWS else []
        if references:
            lowest, highest = np.transpose(list(map(_usual_bounds, references)), (1, 0, 2))
            self._bounds = np.stack([lowest.min(axis=0), highest.max(axis=0)])
        if self._bounds is not None and not _is_within(sketch.values, self._bounds):
            are_far = (sketch.values < self._bounds[0]) | (sketch.values > self._bounds[1])
            far = np.flatnonzero(are_far.mean(axis=1) >= FAR_PART)
            self._far.add(sketch, far[~sketch.is_flat[far]])
            self._flat_and_far.add(sketch, far[sketch.is_flat[far]])

    def doubts(self, counts: tuple[int, int], numbering: Numbering) -> list[Doubt]:
        # A coarse ADC, or a very short trace, gives flat rows without any fault.
        equal, seen = self._neighbours
        flat_by_chance = sum(counts) * ((equal + 1) / (seen + 2)) ** (self._width - 1)
        flat = self._flat if flat_by_chance < CHANCE else self._flat_and_far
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


def _usual_bounds(reference: NDArray[Any]) -> Floats:
    quartiles = np.array([1, 2, 3]) * len(reference) // 4
    low, median, high = np.sort(reference, axis=0)[quartiles].astype(float)
    sigmas = (high - low) / SIGMAS_IN_MIDDLE_HALF
    # A sample that is nearly always one value has no σ of its own to go by.
    least = max(float(np.sort(sigmas)[len(sigmas) // 2]), least_variance(reference) ** 0.5)
    reach = FAR_SIGMAS * np.maximum(sigmas, least) if least else np.inf
    return np.stack([median - reach, median + reach])


def _is_within(values: NDArray[Any], bounds: Floats) -> bool:
    # numpy reduces long rows far faster than short ones, so many rows are first folded into one.
    whole = len(values) // FOLDED_ROWS * FOLDED_ROWS
    folded = values[:whole].reshape(-1, FOLDED_ROWS * values.shape[1])
    extremes = [reduce(axis=0) for reduce in (folded.min, folded.max) if whole]
    rest = np.vstack([values[whole:], *(row.reshape(FOLDED_ROWS, -1) for row in extremes)])
    return bool(((rest >= bounds[0]) & (rest <= bounds[1])).all())
