"""Traces that are copies of others. They make noise look like a leak, and add no evidence."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.assess.screening.doubt import Doubt, Numbering, about_rows
from masklab.assess.screening.sketch import Sketch, fingerprints

#: Beyond so many rows, only a part of all fingerprints is kept; copies stay or go together.
MOST_KEPT = 1 << 13
#: More than this are kept only if most rows are copies, which is then plain enough.
ROOM = 1 << 20
REFERENCE_ROWS = 256
#: Copies are a fault if noise would make one in fewer than this part of all sets.
CHANCE = 1e-4
#: A simulation without noise gives a sample no more values than a word has weights.
FEW_LEVELS = 33
ONE_TRACE = (
    "All traces of a group are the same one, repeated. That is right only for a simulation "
    "without noise. On a bench, check that the scope triggers each time."
)


class Repeats:
    def __init__(self, total: int, may_lack_noise: bool) -> None:
        self._may_lack_noise = may_lack_noise
        self._prints: list[NDArray[np.uint64]] = []
        self._rows: list[NDArray[np.intp]] = []
        #: Fingerprints are kept if so many of their highest bits are zero.
        self._zero_bits = (max(total - 1, 0) // MOST_KEPT).bit_length()
        self._count = self._kept = 0
        #: The first rows of each group.
        self._references: list[list[NDArray[Any]]] = [[], []]

    def update(self, sketch: Sketch) -> None:
        prints = fingerprints(sketch.values)
        is_kept = self._is_sampled(prints)
        # A scope that did not trigger gives its last trace again, so those are always kept.
        stale = np.flatnonzero(prints[1:] == prints[:-1])
        is_kept[stale] = is_kept[stale + 1] = True
        kept = np.flatnonzero(is_kept & ~sketch.is_flat)[: max(ROOM - self._kept, 0)]
        self._prints.append(prints[kept])
        self._rows.append(sketch.first_row + kept)
        self._count, self._kept = self._count + len(prints), self._kept + len(kept)
        for group, reference in enumerate(self._references):
            if (room := REFERENCE_ROWS - sum(map(len, reference))) > 0:
                members = np.flatnonzero((sketch.groups == group) & ~sketch.is_flat)
                reference.append(sketch.values[members[:room]])

    def _is_sampled(self, prints: NDArray[np.uint64]) -> NDArray[np.bool_]:
        return prints <= np.uint64(2**64 - 1 >> self._zero_bits)

    def doubts(self, numbering: Numbering) -> list[Doubt]:
        prints = np.concatenate([np.empty(0, np.uint64), *self._prints])
        if np.diff(np.sort(prints)).all():
            return []
        distinct, firsts, times = np.unique(prints, return_index=True, return_counts=True)
        copies = np.delete(np.concatenate(self._rows), firsts)
        references = [np.unique(np.concatenate(rows), axis=0) for rows in self._references]
        if self._may_lack_noise and _looks_noiseless(references):
            return [Doubt(ONE_TRACE)]
        sampled = times[self._is_sampled(distinct)].astype(float)
        sampled_copies = int((sampled - 1).sum())
        by_chance = self._count**2 / 2 * max(map(_chance_of_a_match, references))
        if (
            by_chance > CHANCE
            and max(len(copies), sampled_copies << self._zero_bits) <= 4 * by_chance + 20
        ):
            return []
        # n copies of a trace add n² times its noise's variance to a sum, and count as n.
        inflation = (
            max(
                (sampled @ sampled / sampled.sum()) if len(sampled) else np.inf,
                1 + times @ (times - 1) / self._count,
            )
            ** 0.5
        )
        reason = about_rows(
            numbering(copies),
            len(copies),
            "repeated from earlier in the set",
            "Check that the scope triggers each time and that no file is there twice",
        )
        if self._zero_bits:
            reason += " There may be more."
        return [Doubt(reason, inflates=inflation)]


def _looks_noiseless(references: list[NDArray[Any]]) -> bool:
    """From the distinct rows of each group."""
    levels = max(len(np.unique(column)) for rows in references for column in rows.T)
    return any(len(rows) == 1 for rows in references) and levels <= FEW_LEVELS


def _chance_of_a_match(rows: NDArray[Any]) -> float:
    """The chance that two honest rows are equal, from how often quarters of these rows match."""
    chance, pairs = 1.0, len(rows) * (len(rows) - 1)
    for quarter in np.array_split(rows, min(4, rows.shape[1]), axis=1) if pairs else ():
        times = np.unique(quarter, axis=0, return_counts=True)[1]
        chance *= (times @ (times - 1) + 2) / (pairs + 2)
    return chance if pairs else 0.0
