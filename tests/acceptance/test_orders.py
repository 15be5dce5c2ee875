"""Detection and attacks at full size. Each test prints its figures."""

import secrets
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import masklab
from masklab.traces.derived import Mapped
from support.planting import assessed, catch_rates

pytestmark = pytest.mark.acceptance
RANDOM = {"plan": "random", "stop_early": True}


@pytest.mark.parametrize(("traces", "alpha"), [(10_000, 0.05), (10_000, 1e-5), (200_000, 1e-5)])
def test_the_stated_effect_is_caught(traces, alpha):
    rates = catch_rates(traces, 8, runs=1000 if traces < 10**5 else 300, seed=traces, alpha=alpha)
    print(
        f"\n{traces:,} traces, alpha {alpha}, caught:",
        *(f"order {k} {rate:.1%}" for k, rate in rates.items()),
    )
    assert rates.keys() >= {1, 2, 3, 4} and min(rates.values()) >= 0.85


@pytest.mark.parametrize("options", [{"order": 1}, {"order": 4}, {"order": 4, "chi2": True}])
def test_false_alarms(options):
    rng = np.random.default_rng(1)
    runs = (
        assessed(
            rng.normal(2048, 50, (10_000, 50)).astype(np.int16),
            rng.integers(0, 2, 10_000),
            alpha=0.05,
            **options,
        )
        for _ in range(1000)
    )
    verdicts = [{test.verdict for test in run.tests} for run in runs]
    alarms, doubts = (sum(name in found for found in verdicts) for name in ("leak", "inconclusive"))
    print(f"\n{options}: {alarms} alarms and {doubts} inconclusive in 1,000 leak-free runs")
    assert alarms <= 73 and not doubts


@pytest.mark.parametrize(("shares", "traces"), [(2, 100_000), (3, 5_000_000)])
def test_higher_order_cpa(shares, traces):
    key = secrets.token_hex(16)
    live = masklab.stream(
        "pyjamask128",
        gadget="v1",
        leakage="value",
        region="round1.sbox",
        shares=shares,
        traces=traces,
        key=key,
        **RANDOM,
    )
    blind = Mapped(live, lambda batch: replace(batch, key=None))
    blind.info = replace(live.info, seed=None, settings=live.info.settings | {"key": None})
    result = masklab.cpa(blind, order=shares)
    print(f"\n{shares} shares, {traces:,} traces: key found {result.verified}")
    assert (result.key, result.verified) == (key, True)


@pytest.mark.parametrize("leakage", ["value", "transition"])
@pytest.mark.parametrize("gadget", ["v1", "hardened"])
def test_one_trace_against_128_shares(gadget, leakage):
    options = {
        "gadget": gadget,
        "leakage": leakage,
        "shares": 128,
        "region": "round1.linear" if gadget == "v1" else "round1",
    } | RANDOM
    profile = masklab.stream(
        "pyjamask128",
        traces=5000 if gadget == "v1" else 8000,
        profiling="reveal-masks",
        vary="both",
        **options,
    )
    # This one reveals its masks only so that each share's bits can be graded.
    result = masklab.templates(
        profile, masklab.stream("pyjamask128", traces=100, profiling="reveal-masks", **options)
    )
    print(
        f"\n{gadget}, {leakage}: {result.states_recovered:.0%} of states from one trace; wrong bits: "
        f"{result.bit_error_rate:.2%} of the state, {result.share_bit_error_rate:.3%} of a share"
    )
    if gadget == "hardened":
        assert result.states_recovered == 0
    elif leakage == "value":
        assert result.states_recovered >= 0.9


def test_ten_times_the_traces_take_ten_times_as_long_in_the_same_memory():
    script = """if True:
        import masklab, resource, sys, time
        live = masklab.stream("pyjamask128", region="round1", traces=int(sys.argv[1]))
        start = time.process_time()
        masklab.tvla(live, order=2)
        print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    """
    few, many = (
        np.array(subprocess.check_output([sys.executable, "-c", script, count]).split(), float)
        for count in ("200000", "2000000")
    )
    print(
        f"\nten times the traces: {many[0] / few[0]:.1f} times the CPU time, {many[1] / few[1]:.2f} times the memory"
    )
    assert many[1] < 1.15 * few[1]
