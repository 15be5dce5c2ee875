"""The smallest leak that a test would have caught nine times in ten.

Above order 1 the textbook formula fails. Schneider and Moradi's variance ignores that mean and
spread are estimated, so t is narrower than a unit normal; and a leak changes that variance. So the
power is worked out, by the delta method, for the leak that masking has at order k: a sample that
is Gaussian noise plus k equal steps up or down, whose signs multiply to a constant in one group.
"""

import math
from functools import cache
from itertools import accumulate

import numpy as np

from masklab.stats.inputs import Floats

POWER, POWER_IN_SIGMAS = 0.9, 1.2816
#: How much of a sample's variance the steps make up: the strengths that are tried.
STRENGTHS = np.geomspace(1e-6, 0.999, 2000)


def normal_nodes(count: int) -> tuple[Floats, Floats]:
    """Values and probabilities whose averages are those of a standard normal variable."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)  # type: ignore[no-untyped-call]
    return nodes, weights / weights.sum()


_NODES, _WEIGHTS = normal_nodes(24)


def gaussian_variance(order: int) -> float:
    """The variance of a standard normal value to this power."""
    moments = [_WEIGHTS @ _NODES**power for power in (order, 2 * order)]
    return float(moments[1] - moments[0] ** 2)


def _group(order: int, parities: tuple[int, ...]) -> tuple[Floats, ...]:
    """For each strength: the tested statistic and its stated variance; the influence of each
    value on both; and those values' probabilities."""
    downs = np.array([count for count in range(order + 1) if count % 2 in parities])
    chances = np.outer([math.comb(order, count) for count in downs], _WEIGHTS).ravel()
    chances /= chances.sum()
    steps, strength = (order - 2 * downs)[:, None] / order**0.5, STRENGTHS[:, None, None]
    x = (np.sqrt(strength) * steps + np.sqrt(1 - strength) * _NODES).reshape(len(STRENGTHS), -1)
    powers = list(accumulate([x] * (2 * order), np.multiply, initial=np.ones_like(x)))
    moment = [(each @ chances)[:, None] for each in powers]

    def standardised(power: int) -> tuple[Floats, Floats]:
        influence = powers[power] - moment[power] - power * moment[power - 1] * x
        # From order 3 on, both groups have variance 1, but it is estimated.
        return moment[power], influence - (order > 2) * power / 2 * moment[power] * (x**2 - 1)

    (statistic, on_statistic), (square, on_square) = standardised(order), standardised(2 * order)
    return (
        statistic,
        square - statistic**2,
        on_statistic,
        on_square - 2 * statistic * on_statistic,
        chances,
    )


@cache
def _groups(order: int) -> list[tuple[Floats, ...]]:
    return [_group(order, parities) for parities in ((0,), (1,), (0, 1))]


def weakest_strength(order: int, counts: tuple[float, float], threshold: float) -> float | None:
    """For an order above 1. None if even steps without noise could be missed."""
    *fixed_kinds, random = _groups(order)
    is_caught = np.ones(len(STRENGTHS), bool)
    for fixed in fixed_kinds:
        error = np.sqrt(fixed[1] / counts[0] + random[1] / counts[1])
        t = (fixed[0] - random[0]) / error
        spread = sum(
            (sign * on_statistic / error - t * on_variance / (2 * count * error**2)) ** 2
            @ chances
            / count
            for sign, count, (_, _, on_statistic, on_variance, chances) in zip(
                (1, -1), counts, (fixed, random), strict=True
            )
        )
        is_caught &= np.abs(t[:, 0]) - POWER_IN_SIGMAS * np.sqrt(spread) >= threshold
    return float(STRENGTHS[is_caught.argmax()]) if is_caught.any() else None


def moment_difference(order: int, strength: float) -> float:
    return float(math.factorial(order) * (strength / order) ** (order / 2))


def univariate_effect(order: int, counts: tuple[float, float], threshold: float) -> float | None:
    """As a difference between the groups' moments of this order, in units of σ to that power."""
    if order == 1:
        return mean_effect(counts, threshold)
    strength = weakest_strength(order, counts, threshold)
    return strength and moment_difference(order, strength)


def mean_effect(counts: tuple[float, float], threshold: float) -> float:
    """As a difference of means, in units of σ: of a sample, or of a product of samples."""
    # A large t also wavers with the estimate of σ.
    spread = math.sqrt(1 + threshold**2 / min(counts))
    return (threshold + POWER_IN_SIGMAS * spread) * math.sqrt(1 / counts[0] + 1 / counts[1])


def chi2_effect(counts: tuple[float, float], threshold: float, bins: int) -> float:
    """As Cohen's w, for a histogram that uses all its bins."""
    from scipy.special import chdtri, chndtrinc, ndtr

    critical = chdtri(bins, 2 * ndtr(-threshold))
    return math.sqrt(chndtrinc(critical, bins, 1 - POWER) / sum(counts))
