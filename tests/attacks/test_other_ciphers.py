"""Keys that enter after the S-box, or in part; and S-box layers that do not work in place."""

import numpy as np
import pytest

import masklab
from masklab import ciphers
from masklab.interop.adapters import selection

RANDOM = {"plan": "random", "stop_early": True, "seed": 1}


def blind_cpa(target, traces, order=1, **options):
    """And the key, which the attack does not see."""
    options = RANDOM | {"shares": order, "region": ciphers.find(target).attack_region} | options
    with masklab.stream(target, traces=traces, **options) as live:
        masklab.convert(live, "blind.h5", without_key=True)
    return masklab.cpa("blind.h5", order=order), live.options.key


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("mysterion128", {"gadget": "tiled", "rng": "fast"}),
        ("mysterion128", {"gadget": "tiled", "rng": "fast", "decrypt": True}),
        ("skinny-64-64", {}),
        ("skinny-64-64", {"decrypt": True}),
        ("skinny-128-128", {}),
    ],
)
def test_cpa_finds_the_whole_key(target, options):
    result, key = blind_cpa(target, 3000, **options)
    assert (result.key, result.verified, result.warnings) == (key.hex(), True, [])


def test_of_a_longer_tweakey_it_reports_two_round_keys_and_no_more():
    result, key = blind_cpa("skinny-64-192", 3000, shares=2, rng="off")
    first, second = ciphers.find("skinny-64-192").round_keys(np.frombuffer(key, np.uint8))[:2]
    assert result.key == "".join(f"{cell:x}" for cell in np.vstack([first, second])[:, 0])
    assert int(result.key[:8], 16) == np.bitwise_xor.reduce(np.frombuffer(key, ">u4")[::2])
    assert not result.verified
    assert len(result.warnings) == 1 and "64 bits, where the key has 192" in result.warnings[0]


def test_a_region_with_no_keyed_sbox_is_named_as_the_cause():
    result, _ = blind_cpa("skinny-64-64", 200, region="round1.sbox")
    assert not result.verified and "round1..round3" in result.warnings[0]


def test_second_order_cpa_follows_a_generated_layer():
    result, key = blind_cpa("skinny-64-64", 30_000, order=2, leakage="value")
    assert (result.key, result.verified) == (key.hex(), True)


def test_a_selection_function_passes_the_unkeyed_round():
    cipher = ciphers.find("skinny-64-64")
    blocks = np.random.default_rng(0).integers(0, 256, (20, 8), np.uint8)
    layer = cipher.layer([], False)
    for column in range(layer.columns):
        function = selection(cipher, column, 2, False)
        expected = layer.gates[layer.known_inputs(blocks)[:, column] ^ 5, 2]
        assert [function({"plaintext": block}, 5) for block in blocks] == expected.tolist()


def test_mysterion_takes_specific_tests_and_templates():
    options = {"gadget": "tiled", "rng": "fast", "shares": 1, "traces": 3000} | RANDOM
    live = masklab.stream("mysterion128", region="round2.sbox", leakage="value", **options)
    assert masklab.tvla(live, specific="round2.and3", blame=False).verdict == "leak"
    options |= {"region": "round1.linear", "noise": 0}
    profile = masklab.stream("mysterion128", profiling="reveal-masks", vary="both", **options)
    assert masklab.templates(
        profile, masklab.stream("mysterion128", **options | {"seed": 2})
    ).verified


def test_what_needs_whole_rows_names_the_ciphers_that_have_them():
    with pytest.raises(masklab.InputError, match=r"Profiling needs .* mysterion128"):
        masklab.stream("skinny-64-64", traces=10, profiling="reveal-masks")
    live = masklab.stream("skinny-64-64", traces=10, shares=1, region="round1")
    with pytest.raises(masklab.InputError, match="Pyjamask or Mysterion.*--specific column3"):
        masklab.tvla(live, specific="round1.and1")
