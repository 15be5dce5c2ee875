"""Fitting and checking a model on files."""

from pathlib import Path

import numpy as np
import pytest

import masklab
from masklab.calibration.alignment import align
from masklab.calibration.run import OUR_FIRMWARE
from support import command, json_command, own

MODEL = """format = 1
samples_per_cycle = 3
pulse = [0.5, 1.0, 0.6, 0.3, 0.1]
noise = 0.5
noise_correlation = 0.5
noise_decay = 0.7
[weights]
value = [0.5, 0.25]
data_bus = [0, 1.0]
unshifted_b = [0.4]
"""
AES = [{"role": role, "bytes": 16} for role in ("key", "plaintext", "ciphertext")]


@pytest.fixture
def batch():
    Path("true.toml").write_text(MODEL)
    live = masklab.stream(OUR_FIRMWARE, leakage="true.toml", plan="random", traces=160, seed=1)
    return live.read()


def foreign(batch, traces, name="foreign.npz"):
    """As another tool saves them, with nothing of the firmware or the scope."""
    np.savez(name, traces=traces, plaintext=batch.plaintext[: len(traces)])
    return name


def test_a_model_is_found_in_traces_that_start_late_and_gain_two_cycles(batch):
    traces = 7 - 0.01 * np.insert(batch.traces, [1500] * 6, 0, axis=1)[:, 301:2400]
    result = json_command(
        "calibrate", foreign(batch, traces), "--target", OUR_FIRMWARE, "-o", "m.toml"
    )
    assert (result["samples_per_cycle"], result["slips"], result["held_out"]) == (3, 2, 40)
    for name, span in {"value": [0.5, 0.25], "data_bus": [0, 1], "unshifted_b": [0.4]}.items():
        assert result["weights"][name] == pytest.approx(span, abs=0.04)
    assert (
        result["noise"] == pytest.approx(0.5, rel=0.1) and "predicted" in Path("m.svg").read_text()
    )

    fitted, true, plain = (
        masklab.calibrate("foreign.npz", target=OUR_FIRMWARE, check=name).r2
        for name in ("m.toml", "true.toml", "value")
    )
    assert fitted == pytest.approx(true, abs=0.02) == result["r2"] and plain < true - 0.2
    with pytest.raises(masklab.InputError, match="already exists"):
        masklab.calibrate("foreign.npz", "m.toml", target=OUR_FIRMWARE)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda traces: traces[:30], "Too few traces"),
        (lambda traces: np.random.default_rng(0).normal(size=traces.shape), "do not follow"),
        (lambda traces: np.roll(traces, 1, axis=0), "do not follow"),
        (lambda traces: traces * 0, "all traces are the same"),
        (lambda traces: np.insert(traces, [450] * 15, 0, 1), "another build"),
    ],
)
def test_what_gives_no_model(batch, spoil, cause):
    name = foreign(batch, spoil(batch.traces[:80, :900]))
    with pytest.raises(masklab.InputError, match=cause):
        masklab.calibrate(name, "m.toml", target=OUR_FIRMWARE, samples_per_cycle=3)
    assert not list(Path().glob("m.*"))


def test_another_cipher_or_none_is_refused():
    masklab.capture("aes128", "aes.h5", plan="random", region="round1", shares=1, traces=40)
    with pytest.raises(masklab.InputError, match="does not give the ciphertexts"):
        masklab.calibrate("aes.h5", target="pyjamask128")
    np.savez("bare.npz", traces=np.ones((50, 9)))
    with pytest.raises(masklab.InputError, match="--target"):
        masklab.calibrate("bare.npz")
    with pytest.raises(masklab.InputError, match="has no keys"):
        masklab.calibrate("bare.npz", target="aes128")
    assert "--check" in command("calibrate", "aes.h5", status=2).stderr


def test_alignment_follows_cycles_that_are_gained_and_lost():
    rng = np.random.default_rng(0)
    predicted = rng.standard_normal((300, 60), np.float32)
    cycles = np.arange(300) + 3 * (np.arange(300) >= 100) - (np.arange(300) >= 200)
    traces = rng.standard_normal((60, 700), np.float32)
    traces[:, 17 + 2 * cycles] -= predicted.T
    found = align(predicted, traces, [1, 2, 3])
    assert (found.samples_per_cycle, found.is_inverted, found.first_sample) == (2, True, 17)
    assert np.count_nonzero(found.cycles != cycles) <= 1


@pytest.mark.acceptance
def test_the_stm32f303(public):
    firmware = public / "simpleserial-aes" / "cwlitearm-2018.hex"
    if not firmware.exists():
        pytest.skip(f"{firmware.name} is not among the public files")
    target = own.target(hex=firmware, chip="stm32f303", simpleserial="1.1", argument=AES)
    data = np.load(public / "stm32f303-tinyaes" / "traces.npz")
    files = [f"recording-{number}.npz" for number in range(5)]
    for number, name in enumerate(files):
        rows = data["session"] == number
        np.savez(name, key=data["key"], **{n: data[n][rows] for n in ("traces", "plaintext")})
    result = masklab.calibrate(files, target=target)
    print(
        f"\nR² {result.r2:.3f}, on held-out code {result.r2_code:.3f}; {result.slips} slips", end=""
    )
    assert result.r2 > 0.55 and result.r2_code > 0.3 and result.slips < result.cycles / 100
    assert masklab.calibrate(files, target=target, check="stm32f303").r2 > 0.55
