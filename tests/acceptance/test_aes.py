"""Masked AES-128 at full size. Each test prints its figures."""

import pytest

import masklab
from masklab.options import GADGETS
from support.layers import AES_ANSWERS, tvla_of
from support.leakage import TRANSITION, alone

pytestmark = pytest.mark.acceptance
#: The fast row for AES in Table 14 of the Pyjamask paper, in kilocycles without key schedule.
TABLE_14 = {4: 86, 8: 237, 16: 746, 32: 2592, 64: 9597, 128: 36882}
DIRECTIONS = pytest.mark.parametrize("decrypt", [False, True])


@pytest.mark.parametrize("gadget", GADGETS)
@pytest.mark.parametrize("shares", [1, 2, 3, 4, 5, 8, 9, 33, 127, 128])
def test_known_answers(shares, gadget):
    key, plaintext, ciphertext = AES_ANSWERS[shares % 3]
    assert masklab.encrypt("aes128", key, plaintext, shares=shares, gadget=gadget) == ciphertext
    assert masklab.decrypt("aes128", key, ciphertext, shares=shares, gadget=gadget) == plaintext


@DIRECTIONS
@pytest.mark.parametrize("shares", TABLE_14)
def test_table_14_is_beaten(shares, decrypt):
    cost = masklab.cycles("aes128", shares=shares, gadget="tiled", rng="fast", decrypt=decrypt)
    rounds = cost.cycles - cost.regions["keyschedule"]
    print(
        f"\naes128, {shares} shares, decrypt={decrypt}: {rounds / 1000:.1f} kilocycles of "
        f"{TABLE_14[shares]}; with key schedule {cost.cycles / 1000:.1f}; "
        f"RAM {cost.ram_bytes}, code {cost.code_bytes}"
    )
    assert rounds < 1000 * TABLE_14[shares]


@DIRECTIONS
@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"shares": 1, "traces": 2000}, "leak"),
        *(({"gadget": gadget, "leakage": "value"}, "none-detected") for gadget in GADGETS),
        ({"gadget": "tiled", "traces": 2000}, "leak"),
        ({}, "none-detected"),
        ({"noise": 0, "rng": "fast", "key": bytes(16), "fixed": bytes(16)}, "none-detected"),
    ],
)
def test_the_first_round(options, verdict, decrypt):
    settings = {"traces": 200_000, "region": "round1", "decrypt": decrypt} | options
    (test,) = tvla_of("aes128", **settings).tests
    shown = {name: value for name, value in settings.items() if not isinstance(value, bytes)}
    print(f"\naes128 {shown}: |t| {test.max_t:.1f} of {test.threshold:.1f}")
    assert test.verdict == verdict


@DIRECTIONS
def test_each_component_of_a_whole_call_without_noise(decrypt):
    options = {"traces": 10_000, "decrypt": decrypt, "vary": "both", "key": bytes(16)}
    results = [tvla_of("aes128", **options, **alone(name)) for name in TRANSITION]
    print(f"\naes128 decrypt={decrypt}:", *(f"{result.tests[0].max_t:.1f}" for result in results))
    assert {result.verdict for result in results} == {"none-detected"}


@DIRECTIONS
@pytest.mark.parametrize("leakage", ["value", "transition"])
def test_cpa_finds_the_whole_key_of_one_share(leakage, decrypt):
    key = AES_ANSWERS[1][0]
    options = {"shares": 1, "plan": "random", "region": "round1.sbox", "traces": 1000, "seed": 2}
    result = masklab.cpa(
        masklab.stream("aes128", key=key, leakage=leakage, decrypt=decrypt, **options)
    )
    last_wrong = max(count for count, rank in result.ranks["round1"] if rank)
    print(f"\naes128 {leakage} decrypt={decrypt}: the key ranks first beyond {last_wrong} traces")
    assert (result.key, result.verified) == (key.hex(), True)
