import pytest

import masklab
from masklab.ciphers import aes
from masklab.ciphers.aes_circuit import sbox_circuit
from support.layers import AES_ANSWERS, tvla_of


@pytest.mark.parametrize(("parallel", "groups"), [(2, 16), (4, 9)])
def test_the_circuits_give_the_tables_with_32_ands(parallel, groups):
    for inverse, table in ((False, aes.SBOX), (True, aes.INVERSE_SBOX)):
        circuit = sbox_circuit(parallel, inverse)
        assert (circuit.table(), circuit.ands, len(circuit.groups)) == (tuple(table), 32, groups)


@pytest.mark.parametrize(
    ("shares", "gadget", "rng"),
    [(1, "tiled", "fast"), (5, "v2", "off")],
)
def test_the_firmware_gives_the_known_answers(shares, gadget, rng):
    options = {"shares": shares, "gadget": gadget, "rng": rng}
    for key, plaintext, ciphertext in AES_ANSWERS:
        assert masklab.encrypt("aes128", key, plaintext, **options) == ciphertext
        assert masklab.decrypt("aes128", key, ciphertext, **options) == plaintext


def test_the_cost_of_a_block():
    cost = masklab.cycles("aes128", shares=4, gadget="tiled", rng="fast")
    assert cost.cycles - cost.regions["keyschedule"] < 86_000
    assert cost.ands == 10 * (16 + 9) and "round10.and16" in cost.regions


@pytest.mark.parametrize("decrypt", [False, True])
def test_two_hardened_shares_never_meet(decrypt):
    options = {"traces": 2000, "noise": 0, "vary": "both", "key": bytes(16), "decrypt": decrypt}
    assert tvla_of("aes128", **options).verdict == "none-detected"


def test_one_share_leaks_and_gives_the_key_away():
    options = {"shares": 1, "gadget": "tiled", "rng": "fast", "region": "round1.sbox", "seed": 1}
    assert tvla_of("aes128", traces=500, **options).verdict == "leak"
    key = AES_ANSWERS[1][0]
    live = masklab.stream("aes128", plan="random", traces=1000, key=key, **options)
    result = masklab.cpa(masklab.convert(live, "keyless.h5", without_key=True))
    assert (result.key, result.verified) == (key.hex(), True)
