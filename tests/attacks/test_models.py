"""CPA, SNR and the specific test on other people's traces, with our AES models and with theirs."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import masklab
from masklab.ciphers.aes import INVERSE_SBOX, SBOX, SHIFT_ROWS, BytewiseAes, round_keys
from masklab.intermediates.aes_models import MODELS
from support import command, foreign, json_command
from support.foreign import FIRST, STEP, WEIGHT, key_of, without

PLACES = [FIRST + STEP * byte for byte in range(16)]


def first_round(texts, column, guess):
    return WEIGHT[SBOX[texts.plaintext[:, column] ^ guess]]


def last_round(texts, column, guess):
    return WEIGHT[INVERSE_SBOX[texts.ciphertext[:, column] ^ guess]]


def distance(texts, column, guess):
    before = INVERSE_SBOX[texts.ciphertext[:, column] ^ guess]
    return WEIGHT[before ^ texts.ciphertext[:, SHIFT_ROWS[column]]]


FUNCTIONS = {
    "aes-sbox": first_round,
    "aes-last-round": last_round,
    "aes-last-round-distance": distance,
}


@pytest.mark.parametrize(
    ("size", "expected"),
    [(24, "dda97ca4864cdfe06eaf70a0ec0d7191"), (32, "8ea2b7ca516745bfeafc49904b496089")],
)
def test_long_keys_give_the_answers_of_fips_197(size, expected):
    key, block = np.arange(size, dtype=np.uint8)[None], np.arange(16, dtype=np.uint8)[None] * 17
    assert BytewiseAes(size).encrypt(key, block).tobytes().hex() == expected


@pytest.mark.parametrize("key_bytes", [16, 24, 32])
@pytest.mark.parametrize("model", MODELS)
def test_each_model_gives_each_size_of_key_without_a_stored_one(model, key_bytes):
    arrays = foreign.aes(model, key_bytes=key_bytes)
    result = masklab.cpa(without(arrays, "key"), model=model, target=f"aes{8 * key_bytes}")
    assert result.verified and result.key == key_of(arrays)
    assert len(result.columns) == (16 if key_bytes == 16 else 32)
    assert all(
        -0.9 < column.correlation < -0.7 and column.rank is None for column in result.columns
    )


@pytest.mark.parametrize("model", ["aes-sbox", "aes-last-round-distance"])
def test_a_stored_key_tells_its_size_and_gives_ranks(model):
    result = masklab.cpa(foreign.aes(model, key_bytes=32), model=model)
    assert [column.rank for column in result.columns] == [1] * 32
    assert list(result.ranks) == (
        ["round1", "round2"] if "sbox" in model else ["round14", "round13"]
    )


def test_a_longer_key_than_was_said_is_suggested():
    result = masklab.cpa(without(foreign.aes(key_bytes=32), "key"), model="aes-sbox")
    assert not result.verified and "aes256" in result.warnings[0]


@pytest.mark.parametrize("dropped", [(), ("key",), ("key", "ciphertext")])
def test_a_decryption_whose_input_is_stored_as_the_plaintext(dropped):
    arrays = foreign.aes("aes-inverse-sbox")
    arrays["plaintext"], arrays["ciphertext"] = arrays["ciphertext"], arrays["plaintext"]
    result = masklab.cpa(without(arrays, *dropped), model="aes-inverse-sbox")
    assert result.key == key_of(arrays) and "taken for the ciphertexts" in result.warnings[0]


def plain_rho(arrays, function, column):
    texts = type("Texts", (), arrays)
    predictions = np.array([function(texts, column, guess) for guess in range(256)], float)
    return np.corrcoef(predictions, arrays["traces"].T.astype(float))[:256, 256:]


@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.float64])
@pytest.mark.parametrize("is_users", [False, True])
@pytest.mark.parametrize("model", FUNCTIONS)
def test_columns_equal_a_float64_reference(model, is_users, dtype):
    arrays = foreign.aes(model, count=300, noise=4)
    arrays["traces"] = (20_000 + 10 * arrays["traces"]).astype(dtype)
    result = masklab.cpa(arrays, model=FUNCTIONS[model] if is_users else model, columns="1,14")
    assert result.key is None and [column.column for column in result.columns] == [1, 14]
    for column, curve in zip(result.columns, result.correlations, strict=True):
        rho = plain_rho(arrays, FUNCTIONS[model], column.column)
        best = np.argsort(-np.abs(rho).max(axis=1))[:5]
        places = np.abs(rho[best]).argmax(axis=1)
        assert [(each.guess, each.sample) for each in column.best] == list(
            zip(best, places, strict=True)
        )
        assert np.allclose([each.correlation for each in column.best], rho[best, places], atol=1e-6)
        assert np.allclose(curve, rho[best[0]], atol=1e-6)
        truth = round_keys(arrays["key"][:1])[0 if model == "aes-sbox" else -1][0, column.column]
        assert column.rank == (np.abs(rho).max(axis=1) >= np.abs(rho[truth]).max()).sum()


@pytest.mark.parametrize("dropped", [(), ("key",)])
@pytest.mark.parametrize("model", FUNCTIONS)
def test_a_users_function_gives_a_verified_key(model, dropped):
    arrays = foreign.aes(model)
    result = masklab.cpa(without(arrays, *dropped), model=FUNCTIONS[model])
    assert result.verified and result.key == key_of(arrays)
    assert all(column.guess == column.best[0].guess for column in result.columns)


def test_a_function_that_rarely_depends_on_a_second_byte_is_not_taken_for_a_table():
    def rare(texts, column, guess):
        is_special = (texts.plaintext[:, 8:12] == 0).all(axis=1)
        return first_round(texts, column, guess) + 20 * is_special

    arrays = foreign.aes()
    arrays["plaintext"][::5, 8:12] = 0
    (column,) = masklab.cpa(arrays, model=rare, columns=[0]).columns
    assert np.isclose(abs(column.correlation), np.abs(plain_rho(arrays, rare, 0)).max())


def test_a_column_without_signal_is_unknown_and_noise_seldom_passes_for_one():
    arrays = without(foreign.aes(), "key", "ciphertext")
    arrays["traces"][:, PLACES[4]] = 0
    result = masklab.cpa(arrays, model="aes-sbox")
    assert [column.column for column in result.columns if column.guess is None] == [4]
    rng, passed = np.random.default_rng(1), 0
    for _ in range(30):
        noise = masklab.cpa(arrays | {"traces": rng.normal(size=(400, 50))}, model="aes-sbox")
        passed += any(column.guess is not None for column in noise.columns)
    assert passed <= 2


def test_the_command_with_a_function_a_key_and_a_window():
    arrays = foreign.aes()
    np.savez("set.npz", **without(arrays, "key", "ciphertext"))
    Path("leak.py").write_text(
        "import numpy as np\nfrom masklab.ciphers.aes import SBOX\n"
        "def weight(texts, column, guess):\n"
        "    return np.unpackbits(SBOX[texts.plaintext[:, column, None] ^ guess], axis=1).sum(1)\n"
    )
    flags = "--model leak.py:weight --columns 2,9 --samples 12:30 --key", key_of(arrays)
    flags = [*flags[0].split(), flags[1]]
    seen, unseen = json_command("cpa", "set.npz", *flags)["columns"]
    assert (seen["guess"], seen["sample"], seen["rank"]) == (arrays["key"][0, 2], PLACES[2], 1)
    assert unseen["guess"] is None and "unknown" in command("cpa", "set.npz", *flags).stdout


def test_measured_traces_show_the_published_correlations(public):
    result = masklab.cpa(public / "chipwhisperer" / "Tutorial_B5.cwp")
    assert result.verified and all(-0.925 < each.correlation < -0.775 for each in result.columns)
    assert list(masklab.figures(result)) == ["correlation", "convergence", "ranks"]
    assert pickle.loads(pickle.dumps(masklab.tables(result)["columns"].rows))[0]["guess"] == "2b"


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda texts, column, guess: texts.plaintext, "one finite number for each"),
        (lambda texts, column, guess: texts.plaintext[:, 0] * np.nan, "one finite number"),
        (lambda texts, column, guess: texts.nonce[:, 0], "have no nonce"),
        (lambda texts, column, guess: np.ones(len(texts)), "reads no text"),
        (lambda texts, column, guess: texts.plaintext.sort(), "read-only"),
        ("aes-last", "Did you mean 'aes-last-round'"),
        ("missing.py:leak", "cannot read"),
    ],
)
def test_a_bad_model_is_named(function, cause):
    with pytest.raises(masklab.InputError, match=cause):
        masklab.cpa(foreign.aes(), model=function)


@pytest.mark.parametrize("is_users", [False, True])
@pytest.mark.parametrize("model", FUNCTIONS)
def test_snr_and_the_specific_test_take_the_same_models(model, is_users):
    arrays, chosen = foreign.aes(model, count=3000), FUNCTIONS[model] if is_users else model
    place = PLACES[6 if model == "aes-sbox" else SHIFT_ROWS[6]]
    (peak,) = masklab.snr(arrays, model=chosen, columns=[6], samples="5:").as_dict()["columns"]
    assert (peak["column"], peak["sample"]) == (6, place) and 1.8 < peak["max_snr"] < 2.6
    result = masklab.tvla(arrays, model=chosen, specific="column6", samples="5:")
    assert (result.verdict, result.tests[0].sample) == ("leak", place)
    arrays["traces"][:, place] = arrays["traces"][:, 0][::-1]
    assert masklab.tvla(arrays, model=chosen, specific=6).verdict == "none-detected"


@pytest.mark.parametrize(("target", "region"), [("aes128", "round1"), ("skinny-64-64", "round2")])
def test_a_specific_test_of_our_own_aes_and_skinny(target, region):
    options = {"plan": "random", "region": f"{region}.sbox", "traces": 12_000, "seed": 1}
    plain, masked = (masklab.stream(target, shares=shares, **options) for shares in (1, 2))
    result = masklab.tvla(plain, specific="column3.bit1")
    assert result.verdict == "leak" and result.findings[0].line
    assert masklab.tvla(masked, specific="column3.bit1").verdict == "none-detected"
