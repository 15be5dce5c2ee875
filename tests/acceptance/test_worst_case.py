"""`masklab attack` at full size. Each test prints its figures.

A floor below its goal marks a goal that is missed: see docs/benchmarks.md.
"""

import dataclasses
import math
import statistics

import pytest

import masklab
from masklab.attacks.disclosure import disclosure
from masklab.attacks.worst_case import forecast
from masklab.attacks.worst_case.search import Attacker
from masklab.options import CaptureOptions
from masklab.traces.derived import Mapped
from support import json_and_peak_memory

pytestmark = [pytest.mark.acceptance, pytest.mark.filterwarnings("ignore:With the gadget")]
MISSED = pytest.mark.xfail(reason="a missed goal: see docs/benchmarks.md", raises=AssertionError)
ROUND = {"plan": "random", "region": "round1", "stop_early": True, "seed": 7}


def attacked(target, each, experiments, seconds=300, **options):
    """Of traces without their key or seed. Returns how many experiments found the key."""
    live = masklab.stream(target, traces=each * experiments, **ROUND | options)
    blind = Mapped(live, lambda batch: dataclasses.replace(batch, key=None))
    settings = {name: value for name, value in live.info.settings.items() if name != "key"}
    blind.info = dataclasses.replace(live.info, seed=None, settings=settings)
    result = masklab.attack(
        blind, experiments=experiments if experiments > 1 else None, seconds=seconds
    )
    found = [each for each in result.experiments if each.verified]
    assert all(each.key == live.info.settings["key"] for each in found)
    print(f"\n{target} {options}: {len(found)} of {experiments} within {each:,} traces", end="")
    if found:
        traces, times = ([getattr(each, name) for each in found] for name in ("traces", "seconds"))
        print(f"; median {statistics.median(traces):,.0f}, most {max(traces):,}", end="")
        print(f"; median {statistics.median(times):.1f} s, most {max(times):.1f} s", end="")
    return len(found)


@pytest.mark.parametrize(
    ("shares", "noise", "traces"),
    [(2, 1, 600), (3, 1, 8000), (4, 1, 80_000), (2, 8, 2000), (3, 8, 50_000)],
)
def test_few_shares(shares, noise, traces):
    assert attacked("pyjamask128", traces, 20, shares=shares, noise=noise) >= 15


@pytest.mark.parametrize(
    ("gadget", "shares", "noise", "seconds", "floor"),
    [
        *(("hardened", shares, 1, 20, 18) for shares in (64, 97, 128)),
        ("hardened", 48, 1, 20, 15),
        pytest.param("hardened", 40, 1, 20, 10, marks=MISSED),
        ("hardened", 128, 2, 30, 10),
        ("v1", 128, 1, 60, 18),
        ("tiled", 128, 1, 40, 10),
    ],
)
def test_one_trace(gadget, shares, noise, seconds, floor):
    assert (
        attacked("pyjamask128", 1, 20, seconds, gadget=gadget, shares=shares, noise=noise) >= floor
    )


@pytest.mark.parametrize(("gadget", "shares"), [("hardened", 127), ("hardened", 128), ("v2", 5)])
def test_the_command_on_one_trace_within_2_gib(gadget, shares):
    masklab.capture("pyjamask128", "all.h5", gadget=gadget, shares=shares, traces=1, **ROUND)
    masklab.convert("all.h5", "blind.h5", without_key=True)
    result, peak = json_and_peak_memory("attack", "blind.h5")
    print(f"\n{gadget}, {shares} shares: {result['seconds']:.1f} s, {peak} MiB", end="")
    assert result["key"] == masklab.info("all.h5")["settings"]["key"] and peak < 2048


@pytest.mark.parametrize(
    ("gadget", "shares", "noise", "traces"),
    [
        ("tiled", 80, 1, 10),
        ("hardened", 128, 3, 100),
        pytest.param("hardened", 128, 4, 100, marks=MISSED),
    ],
)
def test_some_traces_where_one_is_not_enough(gadget, shares, noise, traces):
    assert attacked("pyjamask128", traces, 1, gadget=gadget, shares=shares, noise=noise)


@pytest.mark.parametrize(("shares", "traces", "experiments"), [(2, 2000, 5), (64, 100, 1)])
@pytest.mark.parametrize(
    ("target", "region"),
    [
        ("pyjamask96", "round1..round2"),
        ("mysterion128", "round1"),
        ("aes128", "round1"),
        ("skinny-128-128", "round1..round3"),
    ],
)
def test_the_other_ciphers(target, region, shares, traces, experiments):
    assert attacked(target, traces, experiments, 900, shares=shares, region=region) == experiments


@pytest.mark.parametrize("shares", [32, 64, 128])
def test_a_thousand_traces_do_not_give_the_key_of_refreshing(shares):
    live = masklab.stream("pyjamask128", gadget="refreshing", shares=shares, traces=1000, **ROUND)
    result = masklab.attack(live, seconds=1e5)
    best = min(rank for _, rank in result.ranks["key"])
    print(
        f"\nrefreshing, {shares} shares: best rank 2^{best:.0f} in {result.seconds:.0f} s", end=""
    )
    assert result.traces == 1000 and not result.verified and best > 100


@pytest.mark.parametrize(
    ("gadget", "noise", "shares"),
    [
        *(("v1", 30, d) for d in (2, 3, 4)),
        *(("hardened", 1, d) for d in (5, 6)),
        *(("tiled", noise, d) for noise in (1, 8) for d in (5, 6)),
    ],
)
def test_an_estimate_is_below_what_the_attack_takes_and_near_it(gadget, noise, shares):
    options = {"target": "pyjamask128", "gadget": gadget, "noise": noise, "shares": shares}
    point = disclosure(CaptureOptions.parse(options | {"traces": 1, "seed": 1}), 10**7, 3600, False)
    print(f"\n{options}: took {point.attacked}, estimated {10**point.log10_predicted:,.0f}", end="")
    assert 0 < math.log10(point.attacked) - point.log10_predicted < 1.7


def test_eight_shares_that_meet_fall_near_their_estimate():
    """One experiment takes five minutes. By single shares and products it would need 10⁸ traces."""
    live = masklab.stream("pyjamask128", gadget="tiled", shares=8, traces=5_000_000, **ROUND)
    estimate = forecast.log10_traces(Attacker.of(live, {}).few_shares)
    result = masklab.attack(live, seconds=3600)
    print(f"\ntiled, 8 shares: took {result.traces:,}, estimated {10**estimate:,.0f}", end="")
    assert result.verified and 0 < math.log10(result.traces) - estimate < 1.2
