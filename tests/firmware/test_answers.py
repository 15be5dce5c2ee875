import numpy as np
import pytest

import masklab
from masklab import ciphers
from masklab.options import GADGETS
from support import block_vectors

TARGETS = ["pyjamask96", "pyjamask128"]


@pytest.mark.parametrize("target", TARGETS)
def test_the_model_gives_the_known_answers(target):
    keys, plaintexts, ciphertexts = (
        np.array([list(row) for row in column], np.uint8)
        for column in zip(*block_vectors(target), strict=True)
    )
    assert np.array_equal(ciphers.find(target).encrypt(keys, plaintexts), ciphertexts)
    assert np.array_equal(ciphers.find(target).decrypt(keys, ciphertexts), plaintexts)


def test_the_aes_model_gives_the_answer_of_fips_197():
    key, block = (
        np.arange(16, dtype=np.uint8)[None],
        np.arange(16, dtype=np.uint8)[None] * np.uint8(17),
    )
    output = ciphers.find("aes128").encrypt(key, block)
    assert output.tobytes().hex() == "69c4e0d86a7b0430d8cdb78070b4c55a"
    assert np.array_equal(ciphers.find("aes128").decrypt(key, output), block)


@pytest.mark.parametrize("gadget", GADGETS)
@pytest.mark.parametrize(
    ("target", "shares", "rng"),
    [
        ("pyjamask128", 1, "polling"),
        ("pyjamask96", 2, "polling"),
        ("pyjamask128", 3, "fast"),
        ("pyjamask96", 4, "off"),
        ("pyjamask128", 5, "polling"),
        ("pyjamask96", 7, "fast"),
        ("pyjamask128", 14, "fast"),
        ("pyjamask96", 127, "polling"),
        ("pyjamask128", 128, "fast"),
    ],
)
def test_the_firmware_gives_the_known_answers(target, shares, rng, gadget):
    key, plaintext, ciphertext = block_vectors(target)[0]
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
