"""Made-up benches, sound and faulty, and the files that they write."""

import numpy as np

import masklab

TRACES, SAMPLES, LEAKING = 4000, 200, 50
RAMP = np.linspace(0, 1, TRACES)[:, None]
#: Ways in which honest noise is far from Gaussian.
NOISES = {
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "two codes": lambda rng, shape: np.floor(0.2 * rng.normal(size=shape)),
    "two uneven codes": lambda rng, shape: np.floor(0.2 * rng.normal(size=shape) + 0.1),
    "rare steps": lambda rng, shape: 1.0 * (rng.random(shape) < 0.02),
    "three codes": lambda rng, shape: np.rint(0.45 * rng.normal(size=shape) + 0.2),
    "exponential": lambda rng, shape: rng.exponential(size=shape),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "uniform": lambda rng, shape: rng.random(shape),
}


def bench(leak=0.0, seed=0, traces=TRACES, samples=SAMPLES):
    """Unit noise on a pattern of 5 σ, and the groups. A leak of 0.6 gives a |t| near 19."""
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 2, traces)
    rows = rng.normal(size=(traces, samples)) + 5 * np.random.default_rng(99).normal(size=samples)
    rows[:, LEAKING % samples] += leak * groups
    return rows, groups


def codes(rows):
    return np.rint(2000 + 8 * rows).astype(np.int16)


def saved(rows, groups, name="set.npz", **arrays):
    np.savez(name, traces=rows, group=groups, **arrays)
    return name


def tvla_of(rows, groups, **options):
    return masklab.tvla(saved(rows, groups), **options)


def said(result):
    return " ".join([*result.warnings, *(test.reason or "" for test in result.tests)])


def false_alarms(noise, traces, fixed_part, columns, alpha, seed=0):
    """For orders 1 to 6, χ² and pairs: how many of the columns leak, each tested at `alpha`; and
    how many pass the threshold by their plain t."""
    from masklab.assess.screening.screen import Screening
    from masklab.assess.sums import Sums
    from masklab.assess.test_suite import TvlaOptions
    from masklab.assess.verdicts import judge, strength_of
    from masklab.stats.threshold import threshold

    rng, groups = np.random.default_rng(seed), np.arange(traces) >= traces * fixed_part
    found = []
    for options, width in (
        ({"order": 6, "chi2": True}, columns),
        ({"bivariate": True}, round((2 * columns) ** 0.5)),
    ):
        sums = Sums(TvlaOptions.parse(options), width)
        sums.update(NOISES[noise](rng, (traces, width)).astype(np.float32), groups, 0)
        found += sums.evidence(with_halves=False)["bivariate" in options :]
    limit = threshold(alpha, 1, sums.counts)
    alarms = [len(judge(evidence, limit, Screening())[1]) for evidence in found]
    return alarms, [int((strength_of(evidence.curve) > limit).sum()) for evidence in found]
