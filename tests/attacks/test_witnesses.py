"""No single trace decides what an attack reports, and nothing is picked in silence."""

from pathlib import Path

import numpy as np
import pytest

import masklab
from masklab.ciphers import find
from masklab.ciphers.aes import SBOX
from support.own import target

AES, RNG = find("aes128"), np.random.default_rng(0)
KEY = RNG.integers(0, 256, 16, np.uint8)
WEIGHT = np.array([value.bit_count() for value in range(256)])


def aes_arrays(count=300, keys=KEY):
    rng = np.random.default_rng(count)
    texts = rng.integers(0, 256, (count, 16), np.uint8)
    keys = np.broadcast_to(keys, texts.shape).copy()
    traces = WEIGHT[SBOX[texts ^ keys]] + rng.normal(size=texts.shape)
    return {
        "traces": traces,
        "plaintext": texts,
        "key": keys,
        "ciphertext": AES.encrypt(keys, texts),
    }


def saved(arrays, *without):
    np.savez("set.npz", **{name: arrays[name] for name in arrays if name not in without})
    return "set.npz"


@pytest.mark.parametrize("spoilt", ["key", "plaintext", "ciphertext", "traces"])
@pytest.mark.parametrize("row", [0, -1])
def test_one_spoilt_trace_changes_nothing(spoilt, row):
    arrays = aes_arrays()
    arrays[spoilt][row] = 0
    result = masklab.cpa(saved(arrays))
    assert (result.key, result.verified, result.ranks["round1"][-1][1]) == (
        KEY.tobytes().hex(),
        True,
        0,
    )
    assert ("differs in 1 of" in "".join(result.warnings)) == (spoilt == "key")


def test_one_trace_verifies_no_key():
    arrays = aes_arrays()
    arrays["ciphertext"][1:] ^= 1
    result = masklab.cpa(saved(arrays), target="aes128")
    assert not result.verified and "does not turn the plaintexts" in result.warnings[0]


def test_keys_that_vary_give_no_rank_and_the_snr_follows_them():
    name = saved(aes_arrays(5000, RNG.integers(0, 256, (5000, 16), np.uint8)))
    result = masklab.cpa(name)
    assert result.ranks == {} and "differs between traces" in result.warnings[0]
    assert masklab.snr(name).snr.max(axis=1).min() > 1.5


@pytest.mark.parametrize("cipher", ["pyjamask96", "mysterion128", "skinny-64-128", "aes128"])
@pytest.mark.parametrize("decrypt", [False, True])
def test_each_row_of_keys_has_its_own_subkeys(cipher, decrypt):
    model = find(cipher)
    keys = RNG.integers(0, 256, (3, model.key_bytes), np.uint8)
    alone = [model.subkeys(key, decrypt)[0] for key in keys]
    assert np.array_equal(model.layer_keys(keys, decrypt)[0], alone)


def test_an_snr_of_few_traces_is_refused_or_says_so():
    with pytest.raises(masklab.InputError, match="too few"):
        masklab.snr(saved(aes_arrays(30)))
    arrays = aes_arrays(600)
    result = masklab.snr(saved(arrays | {"traces": RNG.normal(size=(600, 50))}))
    assert "few" in result.warnings[0] and result.snr.mean() == pytest.approx(result.floor, rel=0.1)


def test_the_report_says_what_is_known_of_a_key_that_cannot_be_verified():
    def outcome(arrays, *without):
        report = masklab.report(saved(arrays, *without), f"out{len(without)}", target="aes128")
        said = masklab.tables(report)["verdicts"].rows[0]["CPA"]
        assert said in report.html.read_text()
        return said

    assert outcome(aes_arrays(), "ciphertext") == "key ranks first"
    assert outcome(aes_arrays(), "ciphertext", "key") == "guess not verifiable"
    assert outcome(aes_arrays(10)) == "key not found"


def test_success_and_rank_are_of_the_readings_that_the_attack_tries():
    options = {"gadget": "v1", "shares": 1, "plan": "random", "region": "round1..round2"}
    masklab.capture("pyjamask96", "a.h5", traces=5000, seed=2, **options)
    result = masklab.cpa("a.h5", experiments=2)
    assert result.verified and result.success[-1].success_rate[0] == 1
    assert result.ranks["round1"][-1][1] == 0


@pytest.mark.parametrize("sign", [1, -1])
def test_a_tie_with_the_complement_is_settled_by_a_ciphertext_or_else_named(sign):
    texts = aes_arrays()["plaintext"]
    traces = sign * WEIGHT[texts ^ KEY] + RNG.normal(size=texts.shape)
    arrays = {"traces": traces, "plaintext": texts, "ciphertext": texts ^ KEY}
    Path("f.c").write_text("void f(void) {}")
    Path("model.py").write_text(
        "def one(p, k): return p ^ k\ndef all(key, p): return bytes(map(one, p, key))"
    )
    arguments = [{"role": role, "bytes": 16} for role in ("key", "plaintext")]
    keys = {"intermediate": "model.py:one", "reference": "model.py:all"}
    name = target(sources=["f.c"], call="f", argument=arguments, **keys)
    result = masklab.cpa(saved(arrays), target=name)
    assert (result.key, result.verified, result.warnings) == (KEY.tobytes().hex(), True, [])
    result = masklab.cpa(saved(arrays, "ciphertext"), target=name)
    assert result.key == (KEY if sign > 0 else ~KEY).tobytes().hex()
    assert "tie in 16 of the columns" in "".join(result.warnings)


@pytest.mark.parametrize("first", ["flat", "noise", "nan"])
def test_alignment_needs_no_good_first_trace(first):
    arrays, rng = aes_arrays(600), np.random.default_rng(1)
    wide = 0.3 * rng.normal(size=(600, 240)) + 6 * rng.normal(size=240)
    wide[:, 100:132:2] += arrays["traces"]
    traces = np.array(
        [row[s : s + 200] for row, s in zip(wide, rng.integers(0, 25, 600), strict=True)]
    )
    traces[0] = {"flat": 0, "noise": 6 * rng.normal(size=200), "nan": np.nan}[first]
    name, exclude = saved(arrays | {"traces": traces}), "0:1" if first == "nan" else None
    assert "--align" in "".join(masklab.cpa(name, exclude=exclude).warnings)
    assert masklab.cpa(name, align=True, exclude=exclude).verified
