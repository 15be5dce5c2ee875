"""Mysterion and SKINNY at reduced sizes. tests/acceptance has the full ones."""

import pytest

import masklab
from masklab import ciphers

TARGETS = ["mysterion128", "skinny-64-192", "skinny-128-384"]


def verdict(target, **options):
    """All zeros against random keys and inputs, with no noise: where a leak shows soonest."""
    cipher = ciphers.find(target)
    zeros = {"key": bytes(cipher.key_bytes), "fixed": bytes(cipher.block_bytes), "vary": "both"}
    live = masklab.stream(target, traces=2500, noise=0, seed=1, **zeros | options)
    return masklab.tvla(live, blame=False).tests[0].verdict


@pytest.mark.parametrize("decrypt", [False, True])
@pytest.mark.parametrize("target", TARGETS)
def test_two_hardened_shares_never_meet(target, decrypt):
    assert verdict(target, decrypt=decrypt) == "none-detected"


def test_the_same_test_finds_shares_that_are_not_kept_apart():
    options = {"gadget": "tiled", "region": "round1"}
    assert verdict("skinny-64-192", **options) == "leak"
    assert verdict("skinny-64-192", leakage="value", **options) == "none-detected"
