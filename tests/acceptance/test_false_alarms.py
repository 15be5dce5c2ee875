"""α in the far tail, for noise that is not Gaussian. Each test prints its figures."""

import numpy as np
import pytest

from support.benches import NOISES, false_alarms

pytestmark = pytest.mark.acceptance
RUNS, COLUMNS, ALPHA = 10, 20_000, 5e-5


@pytest.mark.parametrize("fixed_part", [0.5, 0.1])
@pytest.mark.parametrize("noise", NOISES)
def test_alpha_holds(noise, fixed_part):
    """Of 200,000 columns, 10 may leak on average; 25 would once in 20,000 times."""
    runs = [false_alarms(noise, 600, fixed_part, COLUMNS, ALPHA, seed) for seed in range(RUNS)]
    alarms, plain = np.sum(runs, axis=0)
    print(f"\n{noise}, {fixed_part:.0%} fixed: alarms {alarms}; by the plain t {plain}")
    assert alarms.max() < 25
