"""Attacks on a user's masked code, whose points the flow graph gives."""

from pathlib import Path

import pytest

import masklab
from masklab.ciphers.aes import SBOX
from support.own import target

KEY = "2b7e15a6"
#: The table is looked up in the clear, and only what follows is traced: a refresh of its output.
SOURCE = """#include <stdint.h>
uint32_t rng_word(void);
static const uint8_t sbox[256] = {%s};
volatile uint32_t state[4][SHARES];
void look_up(const uint8_t *key, const uint8_t *text) {
    for (int i = 0; i < 4; i++) {
        uint32_t value = sbox[key[i] ^ text[i]];
        for (int s = 1; s < SHARES; s++) value ^= state[i][s] = rng_word() & 255;
        state[i][0] = value;
    }
}
void f(uint8_t out[SHARES][4]) {
    for (int i = 0; i < 4; i++) {
        while ((rng_word() & 3) == 3);
        for (int s = 0; s < SHARES; s++) out[s][i] = state[i][s];
    }
}"""
MODEL = f"""SBOX = {SBOX.tolist()}
def output(known, guess): return SBOX[known ^ guess]
def encrypt(key, text): return bytes(map(output, text, key))
"""


@pytest.fixture
def name():
    Path("f.c").write_text(SOURCE % ",".join(map(str, SBOX)))
    Path("m.py").write_text(MODEL)
    arguments = [{"role": role, "bytes": 4} for role in ("key", "plaintext")]
    arguments.append({"role": "ciphertext", "bytes": 4, "shares": "SHARES"})
    return target(
        sources=["f.c"],
        setup="look_up(key, plaintext)",
        call="f(ciphertext)",
        argument=arguments,
        intermediate="m.py:output",
        reference="m.py:encrypt",
    )


def stream(name, shares, traces, **options):
    return masklab.stream(
        name,
        **{"shares": shares, "traces": traces, "plan": "random", "leakage": "value", "seed": 1}
        | options,
    )


@pytest.mark.parametrize(("shares", "traces"), [(2, 2000), (3, 20_000), (4, 200_000)])
def test_cpa_of_the_share_count_finds_the_key(name, shares, traces):
    result = masklab.cpa(stream(name, shares, traces, key=KEY), target=name, order=shares)
    assert (result.key, result.verified) == (KEY, True) and "All pairs" not in "".join(
        result.warnings
    )
    assert all(column.guess is not None for column in result.columns)


def test_a_campaign_runs_cpa_of_the_share_count(name):
    options = {"target": name, "shares": [2, 3], "leakage": "value", "seed": 1, "proof_seconds": 0}
    report = masklab.run(
        options | {"traces": 300, "cpa_traces": 20_000, "cpa_order": "shares"}, "out"
    )
    assert [(run.cpa.order, run.cpa.verified) for run in report.runs] == [(2, True), (3, True)]


def test_too_low_an_order_finds_no_shares(name):
    with pytest.raises(masklab.InputError, match="No 3 words"):
        masklab.cpa(stream(name, 4, 100, key=KEY), target=name, order=3)
    result = masklab.cpa(stream(name, 3, 2000, key=KEY), target=name, order=2)
    assert "All pairs" in "".join(result.warnings) and not any(
        c.guess is not None for c in result.columns
    )


def test_templates_join_the_shares(name):
    profile = stream(name, 3, 60_000, vary="both", seed=2)
    result = masklab.templates(profile, stream(name, 3, 10_000, key=KEY), target=name)
    assert (result.key, result.verified) == (KEY, True)
    assert all(
        len(column.points) >= 3 and max(column.points) < profile.samples
        for column in result.columns
    )


def test_a_campaign_attacks_it_and_gives_the_traces_to_disclosure():
    Path("f.c").write_text("""#include <stdint.h>
    void f(volatile uint32_t *out, volatile uint32_t *k, volatile uint32_t *t) {
        for (int s = 0; s < 2; s++) out[s] = k[s] ^ t[s];
    }""")
    arguments = [
        {"role": role, "bytes": 4, "shares": 2} for role in ("ciphertext", "key", "plaintext")
    ]
    name = target(sources=["f.c"], call="f", argument=arguments)
    options = {
        "target": name,
        "traces": 500,
        "seed": 1,
        "leakage": "value",
        "disclosure_traces": 50_000,
    }
    (run,) = masklab.run(options, "out").runs
    assert 10 < run.disclosure.attacked < 50_000
