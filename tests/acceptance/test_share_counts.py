"""Planted shares and proofs at full size. Each test prints its figures."""

import math
from collections import Counter

import pytest

import masklab
from support import json_and_peak_memory, mutants, small_programs

pytestmark = pytest.mark.acceptance
SHARES = [2, 3, 8, 9, 33, 128]
PLANTED = {"plan": "equal-vs-independent", "stop_early": True, "seed": 1}
WALK = PLANTED | {"target": "pyjamask128", "region": "keyschedule..round1", "proof_seconds": 0}
BLOCK_CIPHERS = [
    "pyjamask96",
    "pyjamask128",
    "aes128",
    "mysterion128",
    *(f"skinny-{block}-{block * size}" for block in (64, 128) for size in (1, 2, 3)),
]


@pytest.mark.parametrize("gadget", ["v1", "v2", "tiled"])
def test_3000_traces_show_where_shares_meet(gadget):
    for shares in SHARES:
        options = PLANTED | {"gadget": gadget, "shares": shares, "region": "round1.and1"}
        result = masklab.tvla(masklab.stream("pyjamask128", traces=3000, **options))
        first = result.findings[0]
        print(f"\n{gadget}, {shares}: |t| {first.t:.0f} at {first.where}, {first.shares}", end="")
        assert result.verdict == "leak" and first.line and first.shares


@pytest.mark.parametrize(("traces", "noise"), [(3000, 1), (100_000, 0)])
@pytest.mark.parametrize("shares", SHARES)
def test_hardened_shows_nothing_in_any_step(shares, traces, noise):
    (run,) = masklab.run(WALK | {"shares": shares, "traces": traces, "noise": noise}).runs
    test = run.tvla.tests[0]
    print(f"\n|t| {test.max_t:.1f} of {test.threshold:.1f}; {run.claim.sentence}", end="")
    assert (run.claim.status, run.tvla.verdict) == ("holds", "none-detected")


@pytest.mark.parametrize("shares", [2, 3, 4])
def test_each_clearing_instruction_of_the_and_is_needless_or_its_loss_is_caught(shares):
    """The exact search says which matter. Planting sees only those that keep two shares apart."""
    build, tally = {"shares": shares, "rng": "fast"}, Counter()
    options = build | {"region": "round1.and1"}
    for offset in mutants.clearing_instructions("pyjamask128", **build):
        with mutants.without_instruction(offset):
            proof = masklab.verify("pyjamask128", **options)
            live = masklab.stream("pyjamask128", traces=3000, **options | PLANTED)
            planted = masklab.tvla(live, blame=False).verdict
            if shares == 3 and (proof.verdict, planted) == ("leak", "none-detected"):
                zeros = {"key": bytes(16), "fixed": bytes(16), "seed": 1}
                live = masklab.stream("pyjamask128", traces=50_000, **options | zeros)
                assert masklab.tvla(live, bivariate=True, blame=False).verdict == "leak"
        tally[proof.verdict, planted] += 1
    print(f"\n{shares} shares, by proof and by planting: {dict(tally)}")
    assert set(tally) <= {("secure", "none-detected"), ("leak", "leak"), ("leak", "none-detected")}
    assert tally["leak", "leak"] and (shares > 2 or not tally["leak", "none-detected"])


@pytest.mark.parametrize("line", ["LOAD_MASK", "STORE_SHARE before", "STORE_SHARE after"])
def test_three_clearing_lines_are_needless_up_to_four_shares(line):
    with mutants.without_line(line):
        for target in "pyjamask128", "aes128", "mysterion128", "skinny-64-64":
            is_undecided = (target, line) == ("aes128", "STORE_SHARE after")
            verdict = masklab.verify(target, rng="fast").verdict
            assert verdict == ("unknown" if is_undecided else "secure")
        for shares in 3, 4:
            options = {"shares": shares, "rng": "fast", "region": "round1.and1"}
            assert masklab.verify("pyjamask128", **options).verdict == "secure"


def test_the_hardened_and_has_order_d_minus_1_at_every_share_count():
    results = [masklab.verify("and32", shares=shares) for shares in range(2, 129)]
    slowest = max(result.seconds for result in results)
    print(f"\nand32: {results[0].seconds} s at 2 shares, and at most {slowest} s up to 128")
    assert [result.order_at_least for result in results] == list(range(1, 128))
    assert {result.verdict for result in results} == {"secure"}


@pytest.mark.parametrize("target", BLOCK_CIPHERS)
def test_whole_hardened_ciphers(target):
    print(f"\n{target}:", end="")
    for shares in 2, 3, 9, 16:
        results = [masklab.verify(target, shares=shares, decrypt=way) for way in (False, True)]
        print(f" {shares} shares {max(result.seconds for result in results):.1f} s;", end="")
        assert [result.verdict for result in results] == ["secure"] * 2


@pytest.mark.parametrize(
    ("target", "shares", "region"),
    [
        ("pyjamask128", 3, "round1..round2"),
        *((target, 128, "all") for target in ("pyjamask96", "pyjamask128", "mysterion128")),
        ("skinny-64-64", 128, "all"),
        ("skinny-128-384", 64, "all"),
        ("aes128", 48, "all"),
    ],
)
def test_ciphers_compose_at_many_shares(target, shares, region):
    result, memory = json_and_peak_memory("verify", target, "--shares", shares, "--region", region)
    print(f"\n{target}, {shares} shares, {region}: {result['seconds']} s, {memory} MiB")
    assert (result["verdict"], result["order_at_least"]) == ("secure", shares - 1)


def test_the_known_leak_of_order_2():
    result = masklab.verify("pyjamask96", gadget="v1", shares=3, leakage="value")
    print(f"\n{result.seconds} s:", *(probe.where for probe in result.witness))
    assert (result.verdict, len(result.witness)) == ("leak", 2)


@pytest.mark.parametrize("gadget", ["v1", "v2", "tiled"])
def test_half_as_many_probes_as_shares_break_the_other_gadgets(gadget):
    seconds, peak = 0, 0
    for shares in *range(2, 11), 16, 17, 33, 64, 65, 127, 128:
        result, memory = json_and_peak_memory(
            "verify", "pyjamask128", "--gadget", gadget, "--shares", shares
        )
        seconds, peak = max(seconds, result["seconds"]), max(peak, memory)
        assert result["verdict"] == "leak" and result["order_at_most"] <= math.ceil(shares / 2) - 1
    print(f"\n{gadget}: at most {seconds} s and {peak} MiB")


@pytest.mark.parametrize(("shares", "count"), [(2, 1000), (3, 1000)])
def test_random_programs_agree_with_brute_force(shares, count):
    tally = small_programs.compared(shares, count, seed=2)
    print(f"\n{shares} shares: {dict(tally)}")
    assert min(tally["secure"], tally["leak"]) > count // 10
