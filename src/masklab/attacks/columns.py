"""What one attack on a layer says of each column."""

from dataclasses import dataclass, field

import numpy as np

from masklab.attacks.results import Column, Curves, Guess, LayerCurves
from masklab.attacks.sums import LayerSums, Peaks
from masklab.ciphers.base import Bytes
from masklab.stats.inputs import Floats
from masklab.traces.axis import Axis

BEST_GUESSES = 5
#: The chance that noise alone lifts any column of a layer out of "unknown".
ALPHA = 0.01


def noise_limit(count: int, comparisons: int) -> float:
    """What the largest of so many |ρ| stays below, where nothing leaks."""
    from scipy.special import stdtrit

    if count < 3:
        return 1.0
    t = -stdtrit(count - 2, ALPHA / 2 / comparisons)
    return float(t / np.sqrt(count - 2 + t**2))


@dataclass
class LayerRun:
    """One attack on a layer, given guesses at the earlier ones."""

    earlier: list[Bytes]
    sums: LayerSums
    peaks: Peaks
    #: The readings of the evidence: columns x guesses.
    tables: list[Floats]
    #: Where the samples stand in the file; None if they are made of several of the file's.
    axis: Axis | None
    #: For each checkpoint: the traces, and the largest |ρ| of columns x guesses.
    history: list[tuple[int, Floats]] = field(default_factory=list)

    def _guess(self, index: int, guess: int) -> Guess:
        gate = np.abs(self.peaks.rho[index, guess]).argmax()
        place, sample = self.peaks.places[index, guess, gate], None
        if self.axis:
            sample = tuple(map(self.axis.number, place)) if place.ndim else self.axis.number(place)
        return Guess(int(guess), float(self.peaks.rho[index, guess, gate]), sample)

    def _limit(self, count: int) -> float:
        return noise_limit(count, self.peaks.rho.size * self.sums.places)

    def report(
        self, shown: list[int], scores: Floats, found: Bytes | None, truth: Bytes | None
    ) -> tuple[list[Column], LayerCurves]:
        """`found` and `truth` are for all of the layer's columns: verified, and stored."""
        columns, indices = [], list(map(self.sums.columns.index, shown))
        for index, column in zip(indices, shown, strict=True):
            order = np.argsort(-scores[index], kind="stable")[:BEST_GUESSES]
            taken = self._guess(index, order[0] if found is None else found[column])
            is_known = found is not None or abs(taken.correlation) > self._limit(self.sums.count)
            rank = (
                None
                if truth is None
                else int((scores[index] >= scores[index, truth[column]]).sum())
            )
            best = [self._guess(index, guess) for guess in order]
            guess = taken.guess if is_known else None
            columns.append(
                Column(
                    self.sums.layer.name, column, guess, taken.correlation, taken.sample, rank, best
                )
            )
        drawn = [each.best[0].guess if each.guess is None else each.guess for each in columns]
        counts = [count for count, _ in self.history]
        by_count = np.stack([peaks[indices] for _, peaks in self.history], axis=2)
        by_sample = _BySample(self.sums, indices, drawn) if self.axis else None
        if by_sample and self.sums.layer.bitsliced:
            by_sample()  # it costs little, and frees the sums
        curves = LayerCurves(
            counts=counts,
            limits=list(map(self._limit, counts)),
            by_count=Curves.stacked(map(_against_the_rest, by_count, drawn)),
            by_sample=by_sample,
            axis=self.axis,
        )
        return columns, curves


def _against_the_rest(rho: Floats, guess: int) -> Curves:
    """`rho` is guesses x places."""
    rest = np.delete(rho, guess, axis=0)
    return Curves(*np.array([rho[guess], rest.min(axis=0), rest.max(axis=0)], np.float32))


class _BySample:
    """The curves of all guesses would take as long as the attack, so they wait until wanted."""

    def __init__(self, sums: LayerSums, indices: list[int], guesses: list[int]) -> None:
        self._source: LayerSums | Curves = sums
        self._indices, self._guesses = indices, guesses

    def __call__(self) -> Curves:
        if isinstance(sums := self._source, LayerSums):
            strongest = (_strongest_gate(sums.rho(index)) for index in self._indices)
            self._source = Curves.stacked(map(_against_the_rest, strongest, self._guesses))
        assert isinstance(self._source, Curves)
        return self._source


def _strongest_gate(rho: Floats) -> Floats:
    """From guesses x gates x samples to guesses x samples."""
    highest, lowest = rho.max(axis=1), rho.min(axis=1)
    return np.where(highest > -lowest, highest, lowest)
