import numpy as np
import pytest

import masklab
from masklab.bench.states import state_at
from support.planting import assessed, catch_rates, leaking

RNG = np.random.default_rng(0)


def test_the_stated_effect_is_caught_and_is_no_larger_than_needed():
    rates = catch_rates(10_000, 4, runs=400, seed=1)
    assert list(rates) == [1, 2, 3, 4]
    assert all(0.85 <= rate <= 0.98 for rate in rates.values()), rates


def test_heavy_tails_raise_the_stated_effect_and_high_orders_lack_traces():
    groups = RNG.integers(0, 2, 10_000)
    gaussian, heavy = (
        assessed(noise, groups, order=8).tests
        for noise in (RNG.normal(size=(10_000, 20)), RNG.laplace(size=(10_000, 20)))
    )
    assert heavy[1].detectable_effect > 1.4 * gaussian[1].detectable_effect
    assert [test.verdict for test in gaussian] == ["none-detected"] * 4 + ["inconclusive"] * 4


def test_false_alarms_stay_within_alpha():
    results = [
        assessed(
            RNG.normal(size=(2000, 20)),
            RNG.integers(0, 2, 2000),
            order=2,
            chi2=True,
            points="1,2,3",
            alpha=0.2,
        )
        for _ in range(150)
    ]
    assert 10 <= sum(result.verdict == "leak" for result in results) <= 42


def test_chi2_sees_what_the_first_orders_do_not():
    groups = RNG.integers(0, 2, 4000)
    traces = np.column_stack([RNG.normal(size=4000), leaking(6, 3, groups, 1, RNG)])
    tests = assessed(traces, groups, order=2, chi2=True).tests
    assert [(test.kind, test.verdict) for test in tests[1:]] == [
        ("univariate", "none-detected"),
        ("chi2", "leak"),
    ]
    assert tests[2].sample == 1


def test_three_shares_leak_at_three_chosen_points_and_the_sums_are_stored():
    options = {
        "shares": 3,
        "gadget": "v1",
        "leakage": "value",
        "region": "round1.and1",
        "noise": 0,
        "seed": 1,
    }
    # The key is zero and so is the fixed block, and with them the first operand.
    options |= {"key": bytes(16), "fixed": bytes(16), "traces": 20_000}
    live = masklab.stream("pyjamask128", **options)
    traces = live.read(0, 200)
    runs = live.options.cipher.transcript(traces.key, traces.plaintext, False)
    shares = state_at(live.bench, live.bench.span.last, 0, runs)[:, 0]
    weights = [[16 * int(word).bit_count() for word in share] for share in shares.T]
    points = [int((weight == traces.traces.T).all(axis=1).argmax()) for weight in weights]

    masklab.capture(
        "pyjamask128",
        "sums.h5",
        keep_traces=False,
        chi2=True,
        points=[points, points[:2]],
        **options,
    )
    result = masklab.tvla("sums.h5")
    assert [test.verdict for test in result.tests] == [
        "none-detected",
        "leak",
        "none-detected",
        "none-detected",
    ]
    assert (result.findings[0].sample, result.findings[0].component) == (tuple(points), "value")
    assert len(masklab.tvla("sums.h5", chi2=False, points=points).tests) == 2
    with pytest.raises(masklab.InputError, match="no sample 9999"):
        masklab.tvla(masklab.stream("pyjamask128", **options), points="1,9999")


@pytest.mark.parametrize("name", ["round2.and3", "round2.and3.bit7"])
def test_a_specific_test_finds_its_own_and(name):
    options = {
        "plan": "random",
        "region": "round1..round3",
        "traces": 4000,
        "leakage": "value",
        "seed": 1,
    }
    result = masklab.tvla(masklab.stream("pyjamask128", shares=1, **options), specific=name)
    assert result.verdict == "leak" and result.findings[0].component == "value"
    regions = {finding.region for finding in result.findings}
    assert "round2.and3" in regions and all(region.startswith("round2.") for region in regions)
    assert (
        masklab.tvla(masklab.stream("pyjamask128", **options), specific=name).verdict
        == "none-detected"
    )
    with pytest.raises(masklab.InputError, match="round14.and4"):
        masklab.tvla(masklab.stream("pyjamask128", **options), specific="round2.and5")


def test_snr_shows_the_sbox_inputs(random_file):
    result = masklab.snr(random_file)
    assert result.snr.shape[0] == 32 and np.median(result.snr) == pytest.approx(
        result.floor, rel=0.5
    )
    assert min(column["max_snr"] for column in result.as_dict()["columns"]) > 3 * result.floor
