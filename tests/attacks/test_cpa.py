import numpy as np
import pytest

import masklab

AES_KEY = "2b7e151628aed2a6abf7158809cf4f3c"


@pytest.mark.parametrize(
    ("target", "region", "options"),
    [
        ("pyjamask128", "round1.sbox", {"shares": 1}),
        ("pyjamask128", "round1.sbox", {"rng": "off", "decrypt": True, "leakage": "value"}),
        ("pyjamask128", "round1.sbox", {"shares": 1, "gadget": "hardened"}),
        ("pyjamask96", "round1..round2", {"rng": "off", "gadget": "hardened"}),
        ("pyjamask96", "round1..round2", {"shares": 1, "decrypt": True}),
    ],
)
def test_the_whole_key_is_found_in_a_file_without_it(target, region, options):
    key = np.random.default_rng(len(options)).bytes(16).hex()
    with masklab.stream(
        target,
        region=region,
        plan="random",
        traces=5000,
        key=key,
        seed=1,
        **{"gadget": "v1"} | options,
    ) as live:
        masklab.convert(live, "blind.h5", without_key=True)
    result = masklab.cpa("blind.h5")
    assert (result.key, result.verified, result.ranks) == (key, True, {})


def test_the_stored_key_gives_ranks_and_does_not_steer(random_file):
    honest = masklab.cpa(random_file)
    assert honest.ranks["round1"][0][1] > 60 and honest.ranks["round1"][-1] == (1500, 0)
    with masklab.open_traces(random_file) as traces:
        arrays = traces.read().arrays()
    np.savez("lie.npz", **arrays | {"key": ~arrays["key"]})
    misled = masklab.cpa("lie.npz", target="pyjamask128")
    assert (misled.key, misled.verified) == (honest.key, True)
    assert misled.ranks["round1"][-1][1] > 100
    np.savez("spoilt.npz", **arrays | {"ciphertext": ~arrays["ciphertext"]})
    assert not masklab.cpa("spoilt.npz", target="pyjamask128").verified


def test_masked_values_give_no_key():
    with masklab.stream(
        "pyjamask128", region="round1.sbox", leakage="value", plan="random", traces=2000, seed=1
    ) as live:
        result = masklab.cpa(live)
    assert not result.verified and result.ranks["round1"][-1][1] > 100


def test_one_round_of_pyjamask96_is_not_enough_and_it_says_so():
    with masklab.stream(
        "pyjamask96", region="round1.sbox", shares=1, plan="random", traces=1000, seed=1
    ) as live:
        result = masklab.cpa(live)
    assert not result.verified and "round1..round2" in result.warnings[0]


def test_measured_aes_traces(public):
    result = masklab.cpa(public / "chipwhisperer/Tutorial_B5.cwp")
    assert (result.key, result.verified, result.target) == (AES_KEY, True, "aes128")


def test_measured_aes_traces_with_jitter(public):
    project = public / "chipwhisperer/jittertime.cwp"
    assert not masklab.cpa(project).verified
    assert masklab.cpa(project, align=True).key == AES_KEY
    assert masklab.cpa(project, align_window="700:1500", max_shift=700).key == AES_KEY


def test_alignment_undoes_planted_jitter(random_file):
    with masklab.open_traces(random_file) as traces:
        arrays = traces.read().arrays()
    shifts = np.random.default_rng(0).integers(-15, 16, 1500)
    jittered = np.stack(
        [np.roll(trace, shift) for trace, shift in zip(arrays["traces"], shifts, strict=True)]
    )
    np.savez("jitter.npz", **arrays | {"traces": jittered})
    assert not masklab.cpa("jitter.npz").verified
    assert masklab.cpa("jitter.npz", align=True).verified
