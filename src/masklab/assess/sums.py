"""The accumulators of all of a TVLA's tests, kept apart for the even and the odd traces."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from masklab.assess.screening.single_samples import Quarters
from masklab.assess.test_suite import TvlaOptions
from masklab.assess.verdicts import Evidence
from masklab.stats.inputs import Floats

#: By the name that tests give theirs.
Accumulators = dict[str, Any]


class Sums:
    def __init__(self, options: TvlaOptions, samples: int) -> None:
        self._options, self._samples = options, samples
        self.halves = options.new_sums(samples), options.new_sums(samples)

    def update(self, traces: NDArray[Any], groups: NDArray[np.bool_], first_row: int) -> None:
        for parity, half in enumerate(self.halves):
            rows = slice((parity - first_row) % 2, None, 2)
            for accumulator in half.values():
                accumulator.update(traces[rows], groups[rows])

    def merge(self, other: Self) -> None:
        for own, theirs in zip(self.halves, other.halves, strict=True):
            _merge(own, theirs)

    @property
    def counts(self) -> tuple[int, int]:
        even, odd = (half["univariate"].counts for half in self.halves)
        return even[0] + odd[0], even[1] + odd[1]

    @property
    def quarters(self) -> Quarters:
        return list(zip(*(half["univariate"]._groups for half in self.halves), strict=False))

    def whole(self, *others: "Sums") -> Accumulators:
        whole = self._options.new_sums(self._samples)
        for sums in (self, *others):
            for half in sums.halves:
                _merge(whole, half)
        return whole

    def curves(self, accumulators: Accumulators) -> list[Floats]:
        results = {name: accumulator.result() for name, accumulator in accumulators.items()}
        return [test.curve(results[test.sums]) for test in self._options.tests]

    def evidence(self, with_halves: bool = True) -> list[Evidence]:
        """For each test."""
        can_halve = with_halves and all(min(half["univariate"].counts) for half in self.halves)
        halves = [self.curves(half) for half in self.halves] if can_halve else []
        whole, found = self.whole(), []
        for index, (test, curve) in enumerate(
            zip(self._options.tests, self.curves(whole), strict=True)
        ):
            sums = whole[test.sums]
            tails = sums._tail_weight(test.order) if test.kind == "univariate" else 1.0
            cautious, own_halves = partial(test.cautious, sums), [half[index] for half in halves]
            found.append(Evidence(test, curve, cautious, own_halves, self.counts, tails))
        fixed, random = whole["univariate"]._groups
        found[0].means = fixed.mean, random.mean
        return found


def _merge(own: Accumulators, theirs: Accumulators) -> None:
    for name, accumulator in own.items():
        accumulator.merge(theirs[name])
