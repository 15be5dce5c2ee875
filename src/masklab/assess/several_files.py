"""Files that are tested together, and may differ in offset, scale or fixed input.

Their pooled sums could then hide a leak, or fake one. So each file is tested alone too, and where
the files differ, their t-values are added instead of their traces. Their order changes nothing.
"""

from dataclasses import replace

import numpy as np

from masklab.assess.screening.doubt import Doubt
from masklab.assess.sums import Sums
from masklab.assess.test_suite import TvlaOptions
from masklab.assess.verdicts import CAUTION, FEWEST_TRACES, Evidence, strength_of
from masklab.stats.inputs import Floats
from masklab.stats.threshold import threshold
from masklab.stats.ttest import nearer_to_zero

#: The part of α that the tests of single files share. The joint test has the rest.
FILES_PART = 0.1
#: Files are alike while each one's mean and σ lie within so many standard errors of common ones.
ERRORS = 5


class _Tally:
    """The scores of one test, over the files so far."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        #: Weighted sums of the scores and the cautious scores, and the sum of the weights' squares.
        self.sums = np.zeros((3, *shape))
        #: Where a file leaks by itself, the strongest one's t; elsewhere 0.
        self.alone = np.zeros(shape)
        self.hints: list[str] = []

    def add(self, weight: float, curves: tuple[Floats, Floats]) -> None:
        is_known = ~np.isnan(curves[0])
        with np.errstate(invalid="ignore"):
            self.sums[:2] += np.where(is_known, weight * np.array(curves), 0)
        self.sums[2] += weight**2 * is_known

    def joint(self, index: int) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.sums[index] / np.sqrt(self.sums[2])


class SeveralFiles:
    def __init__(self, options: TvlaOptions, samples: int, files: int) -> None:
        self._options, self._files = options, files
        self._comparisons = sum(test.comparisons(samples) for test in options.tests)
        #: The sums of the files that are done.
        self.pooled = Sums(options, samples)
        self._tallies: list[_Tally] = []
        #: For each group's mean and σ: the highest lower bound, and the lowest upper one.
        self._bounds = np.full((2, 2, 2, samples), np.inf) * np.reshape([-1, 1], (2, 1, 1, 1))
        self._experiments: dict[object, tuple[int, int]] = {}
        self._lacking_a_group: list[str] = []

    def add(self, name: str, sums: Sums, experiment: object) -> None:
        """Files of one `experiment` have the same firmware and fixed input."""
        self.pooled.merge(sums)
        self._narrow_bounds(sums)
        if min(counts := sums.counts) < FEWEST_TRACES:
            self._lacking_a_group.append(name)
            return
        before = self._experiments.get(experiment, (0, 0))
        self._experiments[experiment] = before[0] + counts[0], before[1] + counts[1]
        alpha, found = self._options.alpha, sums.evidence(with_halves=False)
        own_limit = threshold(alpha, self._comparisons, counts)
        limit = threshold(alpha * FILES_PART / self._files, self._comparisons, counts)
        self._tallies = self._tallies or [_Tally(evidence.curve.shape) for evidence in found]
        for tally, evidence in zip(self._tallies, found, strict=True):
            test, curve, cautious = evidence.test, evidence.curve, evidence.cautious()
            weight = (counts[0] * counts[1] / sum(counts)) ** 0.5
            tally.add(weight, (test.to_score(curve), test.to_score(cautious)))
            strength = strength_of(curve)
            leaks = (strength > limit) & (strength_of(cautious) > CAUTION * limit)
            tally.alone = np.where(leaks & (strength > np.abs(tally.alone)), curve, tally.alone)
            if strength.max() > own_limit:
                tally.hints.append(
                    f"{name} passes the threshold by itself, with |t| {strength.max():.1f}, but "
                    "the files together do not. Test it alone, with more traces."
                )

    def _narrow_bounds(self, sums: Sums) -> None:
        for group, moments in enumerate(sums.whole()["univariate"]._groups):
            if moments.count >= FEWEST_TRACES:
                sigma = np.sqrt(moments.central(2))
                facts, error = np.stack([moments.mean, sigma]), sigma / moments.count**0.5
                lowest, highest = self._bounds[:, group]
                np.maximum(lowest, facts - ERRORS * error, out=lowest)
                np.minimum(highest, facts + ERRORS * error, out=highest)

    @property
    def _are_alike(self) -> bool:
        return bool((self._bounds[0] <= self._bounds[1]).all())

    def doubts(self) -> list[Doubt]:
        if self._are_alike or not self._lacking_a_group:
            return []
        return [
            Doubt(
                f"The files differ in level or noise, and {min(self._lacking_a_group)} has too few "
                "traces of one group to be compared within itself. Leave it out."
            )
        ]

    def warnings(self) -> list[str]:
        if self._are_alike or not self._tallies:
            return []
        return ["The files differ in level or noise, so the groups were compared within each."]

    def combined(self, pooled: list[Evidence]) -> list[Evidence]:
        if not self._tallies:
            return pooled
        # Leaks of different inputs need not add up, so only one input's traces give power.
        counts = max(self._experiments.values(), key=sorted) if len(self._experiments) > 1 else None
        return [
            replace(self._combined(evidence, tally), counts=counts or evidence.counts)
            for evidence, tally in zip(pooled, self._tallies, strict=True)
        ]

    def _combined(self, pooled: Evidence, tally: _Tally) -> Evidence:
        curve, cautious = (pooled.test.from_score(tally.joint(index)) for index in (0, 1))
        if self._are_alike:
            # Even a slight offset fakes a leak between files whose groups differ in size.
            own = pooled.cautious()
            curve, cautious = (
                pooled.curve,
                own if self._lacking_a_group else nearer_to_zero(own, cautious),
            )
        is_stronger_alone = np.abs(tally.alone) > np.maximum(strength_of(cautious), 0)
        curve, cautious = (np.where(is_stronger_alone, tally.alone, c) for c in (curve, cautious))
        halves = pooled.halves if self._are_alike else []
        return replace(
            pooled, curve=curve, cautious=lambda: cautious, halves=halves, hints=sorted(tally.hints)
        )
