"""The targets `sbox:HEX`, and through them the generated layers and the SNI refresh."""

import itertools
from random import Random

import pytest

import masklab
from masklab import ciphers
from masklab.ciphers import sbox
from masklab.circuits.equations import from_equations
from masklab.circuits.tables import table_hex
from support.layers import PRESENT, LayerBench, tvla_of
from support.sboxes import known, random_box

#: Few ANDs, so that they are decomposed at once.
NINE_BITS = [(x ^ (x & x >> 4 & 1) << 8) * 0x41 for x in range(512)]


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (known("present"), {"shares": 1}),
        (random_box(5, 0), {"shares": 6, "gadget": "v2"}),
        (random_box(5, 0), {"shares": 127, "gadget": "tiled", "rng": "fast"}),
        ([0xFF, 0, 0x80, 3, 3, 3, 0x41, 7], {"shares": 3, "gadget": "v1"}),
        ([1] * 8, {}),
        (NINE_BITS, {}),
    ],
    ids=["present", "v2", "far offsets", "wide output", "constant", "nine bits"],
)
def test_the_firmware_looks_up_key_xor_input(table, options):
    size, rng = 1 if len(table) <= 256 else 2, Random(1)
    for _ in range(3):
        key, data = ([rng.getrandbits(8 * size) for _ in range(16)] for _ in range(2))
        wanted = [table[(k ^ x) % len(table)] for k, x in zip(key, data, strict=True)]
        key, data, wanted = (b"".join(e.to_bytes(size) for e in row) for row in (key, data, wanted))
        assert masklab.encrypt(f"sbox:{table_hex(table)}", key, data, **options) == wanted


@pytest.mark.parametrize("shares", [2, 9])
def test_present_beats_table_13_with_two_packed_ands(shares):
    cost = masklab.cycles(PRESENT, shares=shares, gadget="tiled", rng="fast")
    assert cost.cycles < 59 * shares**2 + 1068 * shares + 994
    # Each AND and each refresh takes a word for a pair of shares. The key's refresh is linear.
    assert (cost.ands, cost.random_words) == (2, 2 * shares * (shares - 1) + 4 * (shares - 1))


@pytest.mark.parametrize(
    ("patch", "verdict"),
    [
        (None, "none-detected"),
        (("masking/layer.inc", "SEPARATE scratch, \\registers", ""), "leak"),
        (("masking/pass.inc", "SEPARATE limit", "//"), "leak"),
        (
            (
                "masking/refresh_sni.S",
                "COMPUTE eor, x_\\i, x_\\i, mask_\\i, rng",
                "eor x_\\i, mask_\\i",
            ),
            "leak",
        ),
    ],
    ids=["sound", "layer not separated", "pass not separated", "refresh not cleared"],
)
def test_two_hardened_shares_leak_only_with_a_planted_fault(patch, verdict):
    options = {"traces": 20_000, "noise": 0, "key": bytes(16), "fixed": bytes(16)}
    assert tvla_of(PRESENT, patch, **options).verdict == verdict


def test_an_and_of_one_sharing_leaks_only_without_its_refresh(monkeypatch, tmp_path):
    monkeypatch.setenv("MASKLAB_CACHE", str(tmp_path))
    square = from_equations("a = a & a", "abc", "abc")
    monkeypatch.setattr(sbox, "decompose", lambda table, parallel: square)
    target, options = f"sbox:{table_hex(square.table())}", {"traces": 2000, "leakage": "value"}
    assert tvla_of(target, **options).verdict == "none-detected"
    patch = ("masking/layer.inc", "bl      masked_refresh_sni", "")
    assert tvla_of(target, patch, **options).verdict == "leak"


def test_no_two_share_indices_meet_in_a_layer():
    hardened, tiled = (
        LayerBench(shares=9, gadget=gadget, rng="fast", noise=0, seed=1)
        for gadget in ("hardened", "tiled")
    )
    assert max(hardened.excess(pair, 1000, 1) for pair in itertools.combinations(range(9), 2)) < 1
    assert tiled.excess((0, 1), 1000, 1) > 1


def test_a_file_names_its_table_for_blame_and_cpa():
    masklab.capture(PRESENT, "groups.h5", shares=1, traces=500, region="round1.sbox", seed=1)
    assert any(found.file == "sbox_masked/layer.S" for found in masklab.tvla("groups.h5").findings)
    key = bytes(range(16))
    masklab.capture(PRESENT, "random.h5", shares=1, traces=2000, plan="random", key=key, seed=1)
    result = masklab.cpa("random.h5")
    assert (result.key, result.verified) == (key.hex(), True)


def test_a_layer_is_decomposed_once(monkeypatch, tmp_path):
    monkeypatch.setenv("MASKLAB_CACHE", str(tmp_path))
    first = ciphers.find(PRESENT).sources()
    monkeypatch.setattr(sbox, "decompose", None)
    assert sbox.Sboxes(PRESENT.removeprefix("sbox:")).sources() == first


def test_what_cannot_be_done_is_refused():
    with pytest.raises(masklab.InputError, match="length is 4 hex digits"):
        masklab.cycles("sbox:0102")
    with pytest.raises(masklab.InputError, match="inverse table"):
        masklab.cycles(PRESENT, decrypt=True)
    with pytest.raises(masklab.InputError, match="only encrypts"):
        masklab.decrypt(PRESENT, bytes(16), bytes(16))
    with pytest.raises(masklab.InputError, match="up to 8 bits"):
        masklab.cpa(masklab.stream(f"sbox:{table_hex(NINE_BITS)}", plan="random", traces=10))
