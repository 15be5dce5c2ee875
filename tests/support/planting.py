"""Samples with a leak of a chosen order and size, as docs/verdicts.md defines it."""

import math

import numpy as np

import masklab
from masklab.assess.test_suite import TvlaOptions
from masklab.assess.tvla import Assessment
from masklab.traces.base import Batch, Info


def assessed(traces, groups, **options):
    assessment = Assessment("", Info(), traces.shape[1], len(traces), TvlaOptions.parse(options))
    assessment.update(Batch(traces, group=groups))
    return assessment.result()


def leaking(order, effect, groups, columns, rng):
    """Each column is a run of its own."""
    noise = rng.normal(size=(len(groups), columns))
    if order == 1:
        return noise + effect * groups[:, None]
    strength = order * (effect / math.factorial(order)) ** (2 / order)
    signs = rng.choice(np.int8([-1, 1]), (order, *noise.shape))
    signs[0, groups == 0] = signs[1:, groups == 0].prod(axis=0) * np.resize([1, -1], columns)
    return (1 - strength) ** 0.5 * noise + (strength / order) ** 0.5 * signs.sum(axis=0)


def catch_rates(traces, highest_order, runs, seed, **options):
    """For each order that finds nothing in noise: how often it finds the effect that it states."""
    rng = np.random.default_rng(seed)
    groups, rates = rng.integers(0, 2, traces), {}
    for test in assessed(
        rng.normal(size=(traces, 100)), groups, order=highest_order, **options
    ).tests:
        if test.verdict == "none-detected":
            planted = masklab.TTest(test.order)
            planted.update(leaking(test.order, test.detectable_effect, groups, runs, rng), groups)
            rates[test.order] = np.mean(np.abs(planted.result()[-1]) > test.threshold)
    return rates
