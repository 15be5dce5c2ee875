"""The gadget `refreshing` at full size. Each test prints its figures."""

import pytest

import masklab
from support import block_vectors

pytestmark = pytest.mark.acceptance
#: Each remainder of a block, with one, two and many blocks before the last.
SHARES = [8, 9, 10, 11, 12, 13, 14, 15, 16, 33, 62, 127, 128]
CIPHERS = ["pyjamask96", "pyjamask128", "aes128", "mysterion128", "skinny-64-64", "skinny-128-384"]


@pytest.mark.parametrize("shares", SHARES)
def test_known_answers_and_the_order_of_the_and(shares):
    key, plaintext, ciphertext = block_vectors("pyjamask128")[0]
    assert (
        masklab.encrypt("pyjamask128", key, plaintext, gadget="refreshing", shares=shares)
        == ciphertext
    )
    result = masklab.verify("pyjamask128", gadget="refreshing", shares=shares, region="round1")
    assert (result.order_at_least, result.proved_by) == (shares - 1, "structure")


@pytest.mark.parametrize("target", CIPHERS)
def test_whole_ciphers_are_right_and_proved(target):
    for shares, decrypt in (9, False), (14, True):
        build = {"gadget": "refreshing", "shares": shares, "decrypt": decrypt}
        assert (
            len(masklab.stream(target, traces=16, plan="random", **build).read().ciphertext) == 16
        )
        assert masklab.verify(target, **build).order_at_least == shares - 1


@pytest.mark.parametrize(
    ("shares", "traces"), [(8, 100_000), (15, 100_000), (33, 3000), (128, 3000)]
)
def test_no_two_shares_meet_in_any_step(shares, traces):
    config = {"target": "pyjamask128", "gadget": "refreshing", "shares": shares, "traces": traces}
    walk = {"plan": "equal-vs-independent", "region": "keyschedule..round1", "stop_early": True}
    (run,) = masklab.run(config | walk, noise=0, proof_seconds=0, seed=1).runs
    print(
        f"\n|t| {run.tvla.tests[0].max_t:.1f} of {run.tvla.tests[0].threshold:.1f}; {run.claim.sentence}",
        end="",
    )
    assert (run.claim.status, run.tvla.verdict) == ("holds", "none-detected")


@pytest.mark.parametrize(
    "rng", [{"rng": "fast"}, {"rng": "polling"}, {"rng": "polling", "rng_period": 65}]
)
@pytest.mark.parametrize("target", ["and32", "pyjamask128"])
def test_it_takes_at_most_three_times_the_cycles_and_4_kib_more_ram(target, rng):
    for shares in 8, 16, 128:
        old, new = (
            masklab.cycles(target, shares=shares, gadget=g, **rng)
            for g in ("hardened", "refreshing")
        )
        ratio, more = new.cycles / old.cycles, new.ram_bytes - old.ram_bytes
        print(
            f"\n{target}, {shares}, {rng}: {ratio:.2f} times, {new.cycles:,} cycles, {more} bytes",
            end="",
        )
        assert ratio <= 3 and more <= 4096
