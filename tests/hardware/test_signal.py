"""Noise fills the scope's range as well as a signal does, and must not pass for one."""

import numpy as np
import pytest

import masklab
from masklab.bench.hardware.signal_check import STRETCHES, TRIALS, repeats
from support.standin_captures import PLAIN

CYCLES = STRETCHES[-1]


def noise_with_ripple(rng, samples_per_cycle, smoothing=1):
    white = rng.normal(size=(TRIALS, CYCLES * samples_per_cycle))
    noise = sum(np.roll(white, shift, axis=1) for shift in range(smoothing))
    return noise + 20 * np.tile(rng.normal(size=samples_per_cycle), CYCLES)


@pytest.mark.parametrize(("samples_per_cycle", "smoothing"), [(1, 1), (4, 1), (4, 8)])
def test_noise_and_the_clocks_ripple_never_pass(samples_per_cycle, smoothing):
    rng = np.random.default_rng(0)
    noises = (noise_with_ripple(rng, samples_per_cycle, smoothing) for _ in range(100))
    assert not any(repeats(noise, samples_per_cycle) for noise in noises)


def test_a_signal_half_as_strong_as_the_noise_passes():
    rng = np.random.default_rng(0)
    assert repeats(noise_with_ripple(rng, 4) + 0.5 * rng.normal(size=4 * CYCLES), 4)


def test_a_signal_whose_timing_soon_varies_passes():
    rng = np.random.default_rng(0)
    signal, traces = 3 * rng.normal(size=4 * CYCLES), noise_with_ripple(rng, 4)
    for delay, trace in enumerate(traces):
        trace += np.concatenate([signal[:160], np.roll(signal[160:], 12 * delay)])
    assert repeats(traces, 4)


def test_no_capture_starts_or_resumes_with_the_cable_off(plug_in):
    usb = plug_in()
    masklab.capture("pyjamask128", "board.h5", traces=10, **PLAIN)
    usb.amplitude = 0
    for name in ("new.h5", "board.h5"):
        with pytest.raises(masklab.BenchError, match="only noise.*MEASURE"):
            masklab.capture("pyjamask128", name, traces=20, resume=True, **PLAIN)
    assert masklab.info("board.h5")["traces"] == 10
