import operator

import numpy as np
import pytest

import masklab
from masklab.options import CaptureOptions
from masklab.traces import plan

OPERATIONS = [
    lambda p, k: p,
    lambda p, k: k,
    operator.xor,
    operator.and_,
    operator.or_,
    operator.add,
    operator.sub,
    lambda p, k: k - p,
    lambda p, k: ~p & k,
]


def hidden(seed, **given):
    """The intermediates that vary, and weigh for the fixed input what they do on average."""
    options = {"target": "pyjamask128", "traces": 1, "seed": seed} | given
    keys, texts, groups = plan.draw(plan.resolve(CaptureOptions.parse(options)), 0, 3000)
    found = []
    for size in (1, 2, 4):
        for index, operation in enumerate(OPERATIONS):
            words = operation(*(np.ascontiguousarray(a).view(f"<u{size}") for a in (texts, keys)))
            weights = np.unpackbits(words[..., None].view(np.uint8), axis=2).sum(axis=2, dtype=int)
            random = weights[groups == 1]
            gaps = np.abs(weights[groups == 0][0] - random.mean(axis=0))
            found += [(size, index)] * int(((gaps < 0.3) & (random.std(axis=0) > 0)).sum())
    return found


@pytest.mark.parametrize("vary", ["plaintext", "key", "both"])
def test_no_simple_intermediate_weighs_as_a_random_one(vary):
    assert [hidden(seed, vary=vary) for seed in range(12)] == [[]] * 12


def test_inputs_that_are_drawn_at_random_would_hide_many():
    key, fixed = (np.random.default_rng(seed).bytes(16) for seed in (1, 2))
    assert len(hidden(0, key=key, fixed=fixed)) > 20


@pytest.mark.parametrize("name", ["key", "fixed"])
def test_the_other_one_suits_what_is_given(name):
    for seed in range(12):
        given = {name: np.random.default_rng(seed).bytes(16)}
        assert not [found for found in hidden(seed, **given) if found[1] == 2]


def test_seeds_give_other_inputs_and_an_attack_faces_any_key():
    def drawn(name, **options):
        sets = (masklab.stream("aes128", traces=1, seed=seed, **options) for seed in range(6))
        return {bytes.fromhex(live.info.settings[name]) for live in sets}

    assert len(drawn("key")) == len(drawn("fixed")) == 6
    assert (
        3.5
        < np.mean([byte.bit_count() for key in drawn("key", plan="random") for byte in key])
        < 4.5
    )


def test_a_campaign_tries_several():
    report = masklab.run({"target": "and32", "traces": 500, "fixed_inputs": 3, "seed": 1})
    assert [run.name for run in report.runs] == [f"and32, input {n}, 2 shares" for n in (1, 2, 3)]
    assert len({run.info.settings["fixed"] for run in report.runs}) == 3
    assert report.verdict == "none-detected"
    with pytest.raises(masklab.InputError, match="make fixed a list"):
        masklab.run(
            {"target": "and32", "traces": 9, "fixed_inputs": 2, "key": "00" * 4, "fixed": "00" * 4}
        )


def test_a_file_is_resumed_with_the_inputs_that_it_began_with():
    masklab.capture("and32", "a.h5", traces=100, key="12345678", fixed="9abcdef0")
    masklab.capture("and32", "a.h5", traces=200, resume=True)
    with masklab.open_traces("a.h5") as traces:
        batch = traces.read()
    assert {row.tobytes().hex() for row in batch.plaintext[batch.group == 0]} == {"9abcdef0"}
