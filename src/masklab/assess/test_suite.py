"""Which tests a TVLA runs. Each kind of test is one class here."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from masklab.errors import InputError
from masklab.stats import power
from masklab.stats.bivariate import BivariateTTest, require_pairs_fit
from masklab.stats.chi2 import BINS, Chi2Test, require_histograms_fit
from masklab.stats.inputs import Floats
from masklab.stats.multivariate import MultivariateTTest
from masklab.stats.ttest import MAX_ORDER, TTest, require_moments_fit
from masklab.traces.base import Info
from masklab.validation import NUMBER, Options

Counts = tuple[float, float]
Sample = int | tuple[int, ...]


@dataclass(frozen=True)
class Test(ABC):
    kind: ClassVar[str]
    joins_samples: ClassVar[bool] = False
    #: 0 for a test of the whole distribution.
    order: int

    @property
    def label(self) -> str:
        return self.kind

    @property
    def sums(self) -> str:
        """The name of its accumulator. Tests with one name share the last one's."""
        return self.kind

    @abstractmethod
    def new_sums(self, samples: int) -> Any:
        """Refuses at once if it cannot fit."""

    def curve(self, result: Floats) -> Floats:
        return result

    def cautious(self, sums: Any) -> Floats:
        """Its curve, lowered wherever the shape of the noise could have raised it."""
        return self.curve(sums._cautious())

    def to_score(self, curve: Floats) -> Floats:
        """Standard normal where nothing leaks, so that the curves of files can be added."""
        return curve

    def from_score(self, score: Floats) -> Floats:
        return score

    def comparisons(self, samples: int) -> int:
        return samples

    def samples(self, curve: Floats, flat_indices: NDArray[np.intp]) -> NDArray[np.intp]:
        """For each place in the curve, a row of the samples that it is about."""
        return np.column_stack(np.unravel_index(flat_indices, curve.shape))

    def sample(self, curve: Floats, flat_index: int) -> Sample:
        (samples,) = self.samples(curve, np.array([flat_index])).tolist()
        return tuple(samples) if self.joins_samples else samples[0]

    def effect(self, counts: Counts, threshold: float) -> float | None:
        return power.mean_effect(counts, threshold)


class Univariate(Test):
    kind = "univariate"

    @property
    def label(self) -> str:
        return f"order {self.order}"

    def new_sums(self, samples: int) -> TTest:
        require_moments_fit(self.order, samples)
        return TTest(self.order)

    def curve(self, result: Floats) -> Floats:
        return result[self.order - 1]

    def effect(self, counts: Counts, threshold: float) -> float | None:
        return power.univariate_effect(self.order, counts, threshold)


class Bivariate(Test):
    kind, joins_samples = "bivariate", True

    def new_sums(self, samples: int) -> BivariateTTest:
        require_pairs_fit(samples)
        return BivariateTTest()

    def curve(self, result: Floats) -> Floats:
        result[np.tri(len(result), dtype=bool)] = np.nan
        return result

    def comparisons(self, samples: int) -> int:
        return samples * (samples - 1) // 2


@dataclass(frozen=True)
class Multivariate(Test):
    kind, joins_samples = "multivariate", True
    points: tuple[int, ...]

    @property
    def label(self) -> str:
        return "points " + ",".join(map(str, self.points))

    @property
    def sums(self) -> str:
        return self.label

    def new_sums(self, samples: int) -> MultivariateTTest:
        test = MultivariateTTest(self.points)
        test._prepare(samples)
        return test

    def comparisons(self, samples: int) -> int:
        return 1

    def samples(self, curve: Floats, flat_indices: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.tile(self.points, (len(flat_indices), 1))


class Chi2(Test):
    kind = "chi2"

    def new_sums(self, samples: int) -> Chi2Test:
        require_histograms_fit(samples)
        return Chi2Test()

    def to_score(self, curve: Floats) -> Floats:
        from scipy.special import log_ndtr, ndtri_exp

        return -ndtri_exp(np.minimum(log_ndtr(-curve) + np.log(2), -1e-9))

    def from_score(self, score: Floats) -> Floats:
        from scipy.special import log_ndtr, ndtri_exp

        return -ndtri_exp(log_ndtr(-score) - np.log(2))

    def effect(self, counts: Counts, threshold: float) -> float:
        return power.chi2_effect(counts, threshold, BINS)


def _point_sets(value: object) -> object:
    if isinstance(value, str):
        return [re.split(r"[\s,]+", part.strip()) for part in value.split(";") if part.strip()]
    is_one_set = (
        isinstance(value, list | tuple) and value and not isinstance(value[0], list | tuple)
    )
    return [value] if is_one_set else value


class TvlaOptions(Options):
    order: Annotated[int, NUMBER] = Field(
        1, ge=1, le=MAX_ORDER, description="Test each order from 1 to this one, 8 at most."
    )
    bivariate: bool = Field(False, description="Also test the product of every pair of samples.")
    points: Annotated[list[tuple[Annotated[int, NUMBER], ...]], BeforeValidator(_point_sets)] = (
        Field([], description="Also test the product of these samples, as in 3,17,40;5,19,42.")
    )
    chi2: bool = Field(False, description="Also compare each sample's whole distribution, by χ².")
    specific: Annotated[str, BeforeValidator(str)] | None = Field(
        None,
        description="Group traces by an S-box's output, as in column3 or column3.bit5, or by an "
        "AND's, as in round1.and2 or round1.and2.bit5.",
    )
    alpha: Annotated[float, NUMBER] = Field(
        1e-5, gt=0, lt=1, description="The chance of a false alarm, over all samples and orders."
    )

    @property
    def tests(self) -> list[Test]:
        tests: list[Test] = [Univariate(order) for order in range(1, self.order + 1)]
        if self.bivariate:
            tests.append(Bivariate(2))
        tests += [Multivariate(len(points), points) for points in dict.fromkeys(self.points)]
        if self.chi2:
            tests.append(Chi2(0))
        return tests

    def new_sums(self, samples: int) -> dict[str, Any]:
        return {
            name: test.new_sums(samples)
            for name, test in {test.sums: test for test in self.tests}.items()
        }

    def require_fit(self, samples: int, info: Info) -> None:
        for test in self.tests:
            windows = info.windows
            if isinstance(test, Multivariate):
                windows = tuple(set(np.searchsorted(windows, test.points, "right")))
            if test.joins_samples and len(windows) > 1:
                raise InputError(
                    f"The traces were captured in {len(info.windows)} windows, each another "
                    "execution "
                    f"with other masks, so the test '{test.label}' would miss a leak that spans "
                    "two. "
                    "Capture a region that fits one window."
                )
        self.new_sums(samples)
