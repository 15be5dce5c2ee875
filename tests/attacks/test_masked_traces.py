"""Second-order CPA and templates, on masked traces that hold no firmware."""

import itertools

import numpy as np
import pytest

import masklab
from masklab.ciphers.aes import SBOX
from masklab.stats import pair_search
from support import foreign, json_command
from support.foreign import WEIGHT, key_of, without

KEY = bytes(range(100, 116))


@pytest.fixture
def ascad():
    return foreign.write_ascad(
        "ASCAD.h5", foreign.masked(4000, None, seed=1), foreign.masked(1000, KEY)
    )


def test_order_2_finds_what_order_1_cannot(ascad):
    flags = ascad, "--model", "aes-sbox", "--columns", "2,3", "--samples", "10:"
    masked, absent = json_command("cpa", *flags, "--order", 2)["columns"]
    assert (masked["guess"], masked["sample"], masked["rank"]) == (KEY[2], [20, 70], 1)
    assert absent["guess"] is None
    assert json_command("cpa", *flags)["columns"][0]["guess"] is None


def two_bytes(texts, column, guess):
    return WEIGHT[SBOX[texts.plaintext[:, column] ^ guess]] + (texts.plaintext[:, 9] & 1)


@pytest.mark.parametrize("is_held", [True, False])
@pytest.mark.parametrize("model", ["aes-sbox", two_bytes])
def test_order_2_equals_a_float64_reference(model, is_held, monkeypatch):
    monkeypatch.setattr(pair_search, "WIDTH", 24)
    monkeypatch.setattr(pair_search, "CHUNK_TRACES", 300)
    monkeypatch.setattr(pair_search, "MOST_HELD_BYTES", is_held << 30)
    arrays = foreign.masked(700, KEY, samples=40, places=(3, 37))
    arrays["traces"] = 1e6 + arrays["traces"].astype(float)
    arrays["traces"][:, 11] = 7
    (column,) = masklab.cpa(arrays, model=model, columns=[2], order=2).columns

    centred = arrays["traces"] - arrays["traces"].mean(axis=0)
    pairs = [
        pair for pair in itertools.combinations_with_replacement(range(40), 2) if 11 not in pair
    ]
    texts = type("Texts", (), arrays)
    predictions = np.array([two_bytes(texts, 2, guess) for guess in range(256)])
    predictions -= (texts.plaintext[:, 9] & 1) * (model == "aes-sbox")
    rho = np.corrcoef(predictions, centred[:, pairs].prod(axis=2).T)[:256, 256:]
    for found, guess in zip(column.best, np.argsort(-np.abs(rho).max(axis=1)), strict=False):
        place = np.abs(rho[guess]).argmax()
        assert (found.guess, found.sample) == (guess, pairs[place])
        assert np.isclose(found.correlation, rho[guess, place], atol=1e-6, rtol=0)


def test_order_2_searches_anew_in_each_experiment_and_refuses_long_traces():
    arrays = foreign.masked(2000, KEY, noise=0.3)
    result = masklab.cpa(arrays, model="aes-sbox", columns=[2], order=2, experiments=2)
    assert [(row.traces, row.success_rate[0]) for row in result.success] == [(1000, 1)]
    assert [count for count, _ in result.ranks["round1"]] == [2000]
    with pytest.raises(masklab.InputError, match="4,096 samples.*--samples"):
        masklab.cpa(foreign.masked(20, KEY, samples=5000), model="aes-sbox", order=2)


def test_templates_find_the_mask_and_their_points_in_ascads_layout(ascad):
    result = json_command("templates", ascad, ascad, "--model", "aes-sbox", "--columns", "2,3")
    masked, absent = result["columns"]
    assert [masked[name] for name in ("guess", "rank", "points", "masks")] == [
        KEY[2],
        1,
        [20, 70],
        [5],
    ]
    assert absent["guess"] is None and result["traces"] == 1000


def test_a_sample_that_shows_only_the_plaintext_does_not_vote_for_the_profiles_key():
    profile, attacked = (without(foreign.masked(30_000, KEY, seed=n), "masks") for n in (1, 2))
    result = masklab.templates(profile, attacked, model="aes-sbox", columns=[2])
    assert result.columns[0].guess is None and "--masks-at" in result.warnings[0]
    assert "the very key" in result.warnings[1]


@pytest.mark.parametrize(("model", "size"), [("aes-sbox", 16), ("aes-last-round-distance", 32)])
def test_templates_give_a_whole_key_from_few_traces(model, size):
    keys = np.random.default_rng(5).integers(0, 256, (2000, size), np.uint8)
    profile, attacked = foreign.aes(model, 2000, keys=keys), foreign.aes(model, 30, size, seed=2)
    result = masklab.templates(profile, without(attacked, "key"), model=model, clean="crop 5:")
    assert result.verified and result.key == key_of(attacked)
    assert result.columns[0].points == [foreign.FIRST]


@pytest.mark.parametrize(
    ("target", "region"), [("aes128", "round1.sbox"), ("skinny-64-64", "round2..round3")]
)
def test_templates_take_our_own_aes_and_skinny(target, region):
    setup = {"shares": 1, "plan": "random", "region": region, "stop_early": True}
    profile = masklab.stream(target, vary="both", traces=6000, seed=1, **setup)
    assert masklab.templates(profile, masklab.stream(target, traces=600, seed=2, **setup)).verified
