"""Mysterion and SKINNY at full size. Each test prints its figures."""

import numpy as np
import pytest

import masklab
from masklab import ciphers
from masklab.options import GADGETS
from support.block_ciphers import ANDS, known_answers

pytestmark = [pytest.mark.acceptance, pytest.mark.parametrize("target", ANDS)]
TRACES = 200_000


def first_order(target, **options):
    live = masklab.stream(target, seed=1, **{"traces": TRACES, "stop_early": True} | options)
    test = masklab.tvla(live, blame=False).tests[0]
    print(f"\n{target} {options}: |t| {test.max_t:.1f} of {test.threshold:.1f}", end="")
    return test.verdict


@pytest.mark.parametrize("gadget", GADGETS)
def test_known_answers(target, gadget):
    key, plaintext, ciphertext = known_answers(target)[0]
    for shares in 1, 128:
        options = {"shares": shares, "gadget": gadget, "rng": "fast"}
        assert masklab.encrypt(target, key, plaintext, **options) == ciphertext
        assert masklab.decrypt(target, key, ciphertext, **options) == plaintext


def test_cycles(target):
    options = {"gadget": "tiled", "rng": "fast"}
    costs = [masklab.cycles(target, shares=shares, **options) for shares in (1, 2, 4, 8, 32, 128)]
    print(f"\n{target}, 1, 2, 4, 8, 32, 128 shares:", *(f"{c.cycles:,}" for c in costs), end="")
    inverse = masklab.cycles(target, shares=1, decrypt=True, **options)
    print(f"; decrypting at 1: {inverse.cycles:,}; RAM at 128: {costs[-1].ram_bytes:,}", end="")
    assert {cost.ands for cost in [*costs, inverse]} == {ANDS[target]}
    assert target != "mysterion128" or max(costs[0].cycles, inverse.cycles) < 5201


def test_one_share_leaks(target):
    assert first_order(target, shares=1, region="round1", traces=1000) == "leak"


@pytest.mark.parametrize("gadget", GADGETS)
def test_two_shares_hide_values(target, gadget):
    assert first_order(target, gadget=gadget, leakage="value", region="round1") == "none-detected"


@pytest.mark.parametrize("decrypt", [False, True])
def test_hardened_hides_transitions(target, decrypt):
    assert first_order(target, region="round1", decrypt=decrypt) == "none-detected"
    whole = {"region": "all", "vary": "both", "noise": 0, "traces": 20_000}
    assert first_order(target, decrypt=decrypt, **whole) == "none-detected"


@pytest.mark.parametrize("decrypt", [False, True])
def test_cpa_finds_what_the_first_rounds_use(target, decrypt):
    cipher = ciphers.find(target)
    options = {"region": cipher.attack_region, "decrypt": decrypt, "seed": 1}
    with masklab.stream(target, shares=1, plan="random", traces=5000, **options) as live:
        result = masklab.cpa(masklab.convert(live, "blind.h5", without_key=True))
    print(f"\n{target} decrypt={decrypt}: {result.key}, verified {result.verified}", end="")
    if cipher.key_bytes == cipher.block_bytes:
        assert (result.key, result.verified) == (live.options.key.hex(), True)
    else:
        cells = np.concatenate(cipher.subkeys(np.frombuffer(live.options.key, np.uint8), decrypt))
        assert result.key == "".join(f"{cell:0{cipher.cell_bits // 4}x}" for cell in cells)
        assert not result.verified and "not a key" in result.warnings[0]
