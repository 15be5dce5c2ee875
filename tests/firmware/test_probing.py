"""The compiled gadgets in the probing model. Above six shares, only some probes are tried."""

import pytest

import masklab
from support import patched_sources
from support.probing import Gadget

SIZES = [(2, 1), (3, 2), (4, 3), (5, 4), (10, 2)]
FULL_SIZES = [(6, 5), (7, 4), (9, 4), (10, 3), (20, 2)]


@pytest.mark.parametrize(
    ("shares", "probes"),
    [*SIZES, *(pytest.param(*size, marks=pytest.mark.acceptance) for size in FULL_SIZES)],
)
@pytest.mark.parametrize(
    ("function", "operands", "gadget"),
    [
        ("masked_and_xor", 3, "tiled"),
        ("masked_and_xor", 3, "hardened"),
        ("masked_refresh_sni", 1, "hardened"),
    ],
)
def test_it_is_sni(function, operands, gadget, shares, probes):
    compiled = Gadget(function, operands, shares, gadget=gadget)
    assert len(compiled.internals) >= shares * (shares - 1)
    assert compiled.breach(probes) is None


@pytest.mark.parametrize(
    ("function", "operands", "options"),
    [
        ("masked_and_xor", 3, {"gadget": "v1"}),
        ("and_xor_012", 3, {"gadget": "v2"}),
        ("masked_refresh", 1, {}),
    ],
)
def test_the_papers_order_and_the_cheap_refresh_are_not(function, operands, options):
    assert Gadget(function, operands, 4, **options).breach(3)


def test_a_missing_random_word_is_noticed():
    planted = patched_sources(
        "masking/hardened/steps.inc", "LOAD_RANDOM sum_1, rng, a_at", "mov sum_1, #0"
    )
    assert Gadget("masked_and_xor", 3, 3, planted).breach(2)


@pytest.mark.parametrize(("gadget", "verdict"), [("v1", "leak"), ("tiled", "none-detected")])
def test_so_three_shares_of_pyjamask96_leak_at_order_2_in_the_papers_order(gadget, verdict):
    zeros = {"key": bytes(16), "fixed": bytes(12), "leakage": "value", "noise": 0, "seed": 1}
    live = masklab.stream(
        "pyjamask96", gadget=gadget, shares=3, region="round1.sbox", traces=20_000, **zeros
    )
    assert masklab.tvla(live, bivariate=True, blame=False).verdict == verdict
