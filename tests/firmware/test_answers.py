import numpy as np
import pytest

import masklab
from masklab import ciphers
from masklab.options import GADGETS
from support.block_ciphers import ANDS, BLOCK_CIPHERS, known_answers


@pytest.mark.parametrize("target", BLOCK_CIPHERS)
def test_the_model_gives_the_known_answers(target):
    keys, plaintexts, ciphertexts = (
        np.array([list(row) for row in column], np.uint8)
        for column in zip(*known_answers(target), strict=True)
    )
    assert np.array_equal(ciphers.find(target).encrypt(keys, plaintexts), ciphertexts)
    assert np.array_equal(ciphers.find(target).decrypt(keys, ciphertexts), plaintexts)


PYJAMASK_BUILDS = [
    ("pyjamask128", 1, "polling"),
    ("pyjamask96", 2, "polling"),
    ("pyjamask128", 3, "fast"),
    ("pyjamask96", 4, "off"),
    ("pyjamask128", 5, "polling"),
    ("pyjamask96", 7, "fast"),
    ("pyjamask128", 14, "fast"),
    ("pyjamask96", 127, "polling"),
    ("pyjamask128", 128, "fast"),
]


@pytest.mark.parametrize(
    ("target", "shares", "rng", "gadget"),
    [
        *((*build, gadget) for build in PYJAMASK_BUILDS for gadget in GADGETS),
        ("aes128", 2, "polling", "hardened"),
        ("mysterion128", 1, "fast", "tiled"),
        ("mysterion128", 3, "fast", "v2"),
        ("skinny-64-64", 1, "polling", "hardened"),
        ("skinny-64-128", 3, "off", "v1"),
        ("skinny-64-192", 2, "polling", "hardened"),
        ("skinny-128-128", 1, "polling", "hardened"),
        ("skinny-128-256", 9, "fast", "v2"),
        ("skinny-128-384", 128, "fast", "tiled"),
    ],
)
def test_the_firmware_gives_the_known_answers(target, shares, rng, gadget):
    key, plaintext, ciphertext = known_answers(target)[0]
    options = {"shares": shares, "rng": rng, "gadget": gadget}
    assert masklab.encrypt(target, key, plaintext, **options) == ciphertext
    assert masklab.decrypt(target, key, ciphertext, **options) == plaintext


@pytest.mark.parametrize("gadget", GADGETS)
@pytest.mark.parametrize(("target", "ands"), [("pyjamask96", 42), ("pyjamask128", 56)])
def test_the_cost_of_a_block(target, ands, gadget):
    shares = 5 if target == "pyjamask128" else 2
    cost = masklab.cycles(target, shares=shares, gadget=gadget)
    assert cost.random_words == ands * shares * (shares - 1) // 2 + 4 * (shares - 1)
    assert cost.cycles == cost.regions["all"]
    parts = [cycles for name, cycles in cost.regions.items() if "." not in name and name != "all"]
    assert 0 <= cost.cycles - sum(parts) < 80
    assert cost.ram_bytes <= 272 * shares + 512


@pytest.mark.parametrize("decrypt", [False, True])
@pytest.mark.parametrize(
    ("target", "refreshes"), [("mysterion128", 24), ("skinny-64-192", 0), ("skinny-128-384", 0)]
)
def test_ands_are_full_and_refreshes_are_drawn(target, refreshes, decrypt):
    cost = masklab.cycles(target, shares=2, decrypt=decrypt)
    assert cost.ands == ANDS[target]
    assert cost.random_words == cost.ands + refreshes + ciphers.find(target).key_bytes // 4


@pytest.mark.parametrize("decrypt", [False, True])
def test_unmasked_mysterion_beats_the_published_code(decrypt):
    cost = masklab.cycles("mysterion128", shares=1, gadget="tiled", rng="fast", decrypt=decrypt)
    assert cost.cycles < 5201
