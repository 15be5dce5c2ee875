"""α holds whatever the noise looks like. 4,000 columns at α = 0.005 should give 20 alarms."""

import numpy as np
import pytest

from support.benches import NOISES, false_alarms, said, tvla_of


@pytest.mark.parametrize("fixed_part", [0.5, 0.06])
@pytest.mark.parametrize("noise", NOISES)
def test_alpha_holds_at_every_order(noise, fixed_part):
    alarms, _ = false_alarms(noise, 1000, fixed_part, columns=4000, alpha=0.005)
    assert max(alarms) <= 38, alarms


@pytest.mark.parametrize(
    ("noise", "fixed_part", "test"),
    [("two codes", 0.5, 2), ("rare steps", 0.06, 0), ("exponential", 0.06, 1)],
)
def test_the_plain_t_would_not_hold_it(noise, fixed_part, test):
    _, plain = false_alarms(noise, 1000, fixed_part, columns=4000, alpha=0.005)
    assert plain[test] > 200


def test_a_t_that_the_noise_explains_is_inconclusive_and_a_true_one_is_a_leak():
    rng = np.random.default_rng(1)
    rows, groups = NOISES["two codes"](rng, (8000, 2000)).astype(np.int16), rng.integers(0, 2, 8000)
    result = tvla_of(rows, groups, order=3)
    assert result.tests[2].max_t > result.tests[2].threshold and not result.findings
    assert result.verdict == "inconclusive" and "coarse or skewed" in said(result)
    rows[groups == 1, 5] = -1 * (rng.random(groups.sum()) < 0.3)
    assert {finding.sample for finding in tvla_of(rows, groups, order=3).findings} == {5}


def test_a_product_of_three_copies_of_a_coarse_sample_is_no_leak():
    rng = np.random.default_rng(2)
    rows = NOISES["two codes"](rng, (2000, 100)).repeat(3, axis=1)
    points = [[first, first + 1, first + 2] for first in range(0, 300, 3)]
    result = tvla_of(rows, rng.integers(0, 2, 2000), points=points, alpha=0.01)
    assert max(test.max_t for test in result.tests) > result.tests[0].threshold
    assert result.verdict != "leak"
