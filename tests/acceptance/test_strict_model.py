"""`hardened` and `refreshing` under `--leakage strict`, and under the multiplexers."""

import pytest

import masklab

pytestmark = [pytest.mark.acceptance, pytest.mark.filterwarnings("ignore:With the gadget")]
CIPHERS = ["pyjamask96", "pyjamask128", "aes128", "mysterion128", "skinny-64-64", "skinny-128-384"]


@pytest.mark.parametrize("target", CIPHERS)
@pytest.mark.parametrize(
    ("gadget", "shares", "others"),
    [("hardened", 2, {}), ("hardened", 5, {"rng": "fast"}), ("refreshing", 10, {"decrypt": True})],
)
def test_whole_ciphers_are_proved(target, gadget, shares, others):
    result = masklab.verify(target, gadget=gadget, shares=shares, leakage="strict", **others)
    assert (result.verdict, result.proved_by) == ("secure", "structure"), result.reason


@pytest.mark.parametrize("gadget", ["hardened", "refreshing"])
@pytest.mark.parametrize("shares", [3, 4, 8, 9, 33, 128])
def test_the_and_is_proved(gadget, shares):
    result = masklab.verify("and32", gadget=gadget, shares=shares, leakage="strict")
    assert result.order_at_least == shares - 1, result.reason


@pytest.mark.parametrize(
    ("target", "region"),
    [("pyjamask128", "all"), ("pyjamask96-aead", "round1"), ("aes128", "keyschedule..round1")],
)
def test_two_shares_show_nothing_without_noise(target, region):
    live = masklab.stream(
        target, leakage="strict", region=region, noise=0, vary="both", traces=100_000, seed=1
    )
    (test,) = (result := masklab.tvla(live)).tests
    print(f"\n{target}: |t| {test.max_t:.1f} of {test.threshold:.1f}", end="")
    assert result.verdict == "none-detected"


@pytest.mark.parametrize(
    ("gadget", "shares"), [("hardened", 3), ("hardened", 10), ("refreshing", 9)]
)
def test_no_two_shares_meet(gadget, shares):
    config = {"target": "pyjamask128", "gadget": gadget, "shares": shares, "traces": 10_000}
    walk = {"plan": "equal-vs-independent", "region": "keyschedule..round1", "stop_early": True}
    (run,) = masklab.run(config | walk, leakage="strict", noise=0, proof_seconds=0, seed=1).runs
    print(f"\n{gadget}, {shares} shares: |t| {run.tvla.tests[0].max_t:.1f}", end="")
    assert (run.claim.status, run.tvla.verdict) == ("holds", "none-detected")


@pytest.mark.parametrize("shares", [2, 3])
def test_the_multiplexers_lower_the_order_of_hardened(shares):
    setup = {"shares": shares, "region": "round1.sbox", "weights": {"multiplexers": 1}}
    live = masklab.stream("pyjamask128", traces=20_000, stop_early=True, seed=1, **setup)
    found = [round(test.max_t, 1) for test in masklab.tvla(live, order=2, blame=False).tests]
    proof = masklab.verify("pyjamask128", **setup)
    print(f"\n{shares} shares: |t| {found}, order at most {proof.order_at_most}", end="")
    assert proof.verdict == "leak" and "multiplexers" in [p.component for p in proof.witness]
