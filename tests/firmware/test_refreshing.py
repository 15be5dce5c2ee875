"""The gadget `refreshing`, at reduced sizes. tests/acceptance has the full ones."""

import pytest

import masklab
from support import mutants

SOURCE = "masking/refreshing/and_xor.S"
PLANTED = {"plan": "equal-vs-independent", "traces": 2000, "noise": 0, "seed": 1}
SMALL_BLOCKS = {"gadget": "refreshing", "shares": 4, "cflags": "-DBLOCK=2", "rng": "fast"}


@pytest.mark.parametrize(("shares", "rng"), [(8, "fast"), (19, "polling")])
def test_it_is_right_proved_and_joins_no_shares(shares, rng):
    build = {"gadget": "refreshing", "shares": shares, "rng": rng}
    assert masklab.encrypt("and32", "f0f0a5a5", "ff00ff0f", **build).hex() == "f000a505"
    assert masklab.tvla(masklab.stream("and32", **build | PLANTED)).verdict == "none-detected"
    result = masklab.verify("and32", **build)
    assert (result.order_at_least, result.proved_by) == (shares - 1, "structure")


def test_the_search_agrees_with_the_proof_on_small_blocks(monkeypatch):
    monkeypatch.setattr("masklab.verification.verdict.Examination._prove", lambda self: None)
    result = masklab.verify("and32", **SMALL_BLOCKS)
    assert (result.verdict, result.proved_by) == ("secure", "search")


def test_a_refresh_that_joins_two_shares_is_caught():
    build = {"gadget": "refreshing", "shares": 8, "rng": "fast"}
    with mutants.patched(
        SOURCE,
        "    LOAD_SHARE b_j, [b_at], #4\n",
        "    ldr b_j, [a_at]\n    LOAD_SHARE b_j, [b_at], #4\n",
    ):
        assert masklab.tvla(masklab.stream("and32", **build | PLANTED)).verdict == "leak"
        assert masklab.verify("and32", seconds=2, **build).verdict != "secure"
