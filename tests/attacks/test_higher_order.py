import numpy as np
import pytest

import masklab
from masklab.attacks.success import _rate_and_bounds

V1 = {"gadget": "v1", "leakage": "value", "plan": "random", "stop_early": True, "seed": 1}


def test_second_order_cpa_finds_an_unseen_key():
    live = masklab.stream("pyjamask128", region="round1.sbox", traces=60_000, **V1)
    result = masklab.cpa(masklab.convert(live, "blind.h5", without_key=True), order=2)
    assert (result.key, result.verified) == (live.options.key.hex(), True)
    with pytest.raises(masklab.InputError, match="2 shares"):
        masklab.cpa("blind.h5", order=3)


def test_it_follows_pyjamask96_into_round_2():
    live = masklab.stream("pyjamask96", region="round1..round2", traces=100_000, **V1)
    assert masklab.cpa(live, order=2).verified


def test_success_rate_guessing_entropy_and_rank():
    live = masklab.stream("pyjamask128", shares=1, region="round1.sbox", traces=8000, **V1)
    first, *_, last = masklab.cpa(live, experiments=5).success
    assert (first.traces, first.success_rate[0], last.traces, last.success_rate[0]) == (
        10,
        0,
        1600,
        1,
    )
    assert (
        first.guessing_entropy[1] < 8.5 < first.guessing_entropy[2] + 1.5
        and first.log2_rank[0] > 110
    )
    assert last.guessing_entropy == (1, 1, 1) and last.log2_rank == (0, 0, 0)
    assert _rate_and_bounds(np.arange(20) < 5) == pytest.approx((0.25, 0.112, 0.469), abs=1e-3)
