"""How large a |t| counts as a leak."""


def threshold(alpha: float, tests: int, counts: tuple[int, int]) -> float:
    """The |t| that any of `tests` leak-free tests exceeds with probability `alpha` at most.

    Bonferroni's bound holds however the samples are correlated. Student's distribution, with
    Welch's degrees of freedom for equal variances, matters only below a few thousand traces.
    """
    from scipy.special import stdtrit

    count0, count1 = (max(count, 2) for count in counts)
    spread = 1 / (count0**2 * (count0 - 1)) + 1 / (count1**2 * (count1 - 1))
    freedom = (1 / count0 + 1 / count1) ** 2 / spread
    # The accumulators divide by n, where Student divides by n - 1.
    inflation = (1 / count0 + 1 / count1) / ((count0 - 1) / count0**2 + (count1 - 1) / count1**2)
    return float(-stdtrit(freedom, alpha / 2 / tests) * inflation**0.5)
