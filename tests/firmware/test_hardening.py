"""`hardened` under the transition model, at reduced sizes. tests/acceptance has the full ones."""

import itertools

import pytest

import masklab
from support import mutants
from support.leakage import TRANSITION, GadgetBench, alone

ZEROS = {"key": bytes(16), "vary": "both", "seed": 1}


def verdicts(live, **options):
    return [test.verdict for test in masklab.tvla(live, blame=False, **options).tests]


@pytest.mark.parametrize("component", TRANSITION)
@pytest.mark.parametrize(
    ("target", "decrypt", "rng"), [("pyjamask128", False, "polling"), ("pyjamask96", True, "fast")]
)
def test_two_shares_never_meet(target, decrypt, rng, component):
    live = masklab.stream(
        target, traces=3000, decrypt=decrypt, rng=rng, **ZEROS, **alone(component)
    )
    assert verdicts(live) == ["none-detected"]


def test_three_shares_pass_where_v1_fails():
    options = {"shares": 3, "region": "round1.sbox", "traces": 20_000, "noise": 0, "seed": 1}
    assert (
        verdicts(masklab.stream("pyjamask128", **options), order=2, bivariate=True)
        == ["none-detected"] * 3
    )
    assert (
        verdicts(masklab.stream("pyjamask128", gadget="v1", **options), bivariate=True)[1] == "leak"
    )


@pytest.mark.parametrize("shares", [5, 9, 20])
def test_no_two_share_indices_meet_in_the_tiles(shares):
    pairs = list(itertools.combinations(range(shares), 2))[:: 1 if shares < 20 else 7]
    hardened, tiled = (
        GadgetBench(shares=shares, gadget=gadget, rng="fast", noise=0, seed=1)
        for gadget in ("hardened", "tiled")
    )
    assert max(hardened.excess(pair, 2000, 1) for pair in pairs) < 1
    assert tiled.excess((0, 1), 2000, 1) > 1


@pytest.mark.parametrize(
    ("line", "target", "step"),
    [
        ("COMPUTE", "pyjamask128", "keyschedule.refresh"),
        ("CONSUME", "pyjamask128", "round1.and1"),
        ("LOAD_SHARE", "pyjamask128", "keyschedule.refresh"),
        ("SEPARATE registers", "pyjamask128", "round1.addkey"),
        ("SEPARATE store", "skinny-64-64", "keyschedule"),
        ("SEPARATE load", "skinny-64-64", "round1.sbox"),
    ],
)
def test_experiment_and_proof_notice_a_missing_clearing_line(line, target, step):
    options = {"region": step, "rng": "fast"}
    planted = options | {"plan": "equal-vs-independent", "traces": 3000, "seed": 1}
    with mutants.without_line(line):
        assert verdicts(masklab.stream(target, **planted)) == ["leak"]
        assert masklab.verify(target, **options).verdict == "leak"


@pytest.mark.parametrize("line", ["LOAD_MASK", "STORE_SHARE before", "STORE_SHARE after"])
def test_three_lines_are_needless_at_few_shares_and_two_of_them_let_the_proof_pass_at_many(line):
    with mutants.without_line(line):
        for shares in 2, 3:
            options = {"shares": shares, "rng": "fast", "region": "round1.and1"}
            assert masklab.verify("pyjamask128", **options).verdict == "secure"
        options = {"shares": 9, "rng": "fast", "gadget": "refreshing", "seconds": 0.1}
        is_proved = masklab.verify("and32", **options).verdict == "secure"
        # In an AND, each cell that is overwritten held a share of the same index.
        assert is_proved == (line == "STORE_SHARE before")


@pytest.mark.parametrize(
    "line",
    ["ldr     c_j, [sp]", "eor     c_j, rng, rng", "str     rng, [sp]", "eor     b_j, rng, rng"],
)
def test_the_proof_needs_each_clearing_line_of_the_inner_loop(line):
    with mutants.patched("masking/hardened/steps.inc", line, ""):
        assert masklab.verify("and32", shares=6, rng="fast", seconds=0.1).verdict != "secure"


def test_it_takes_at_most_1_6_times_the_cycles_of_tiled_at_128_shares():
    tiled, hardened = (
        masklab.cycles("pyjamask128", shares=128, rng="fast", gadget=gadget).cycles
        for gadget in ("tiled", "hardened")
    )
    assert hardened <= 1.6 * tiled


def test_its_verdict_says_that_it_is_unverified():
    result = masklab.tvla(masklab.stream("pyjamask128", traces=200, region="round1.and1"))
    assert "unverified on silicon" in result.as_dict()["caveat"]
