"""The transform that CPA uses for a model of known byte XOR guess, against Pearson's ρ."""

import numpy as np
import pytest

from masklab.attacks.evidence import readings
from masklab.attacks.sums import TabledSums
from masklab.ciphers.base import Layer
from masklab.stats.correlation import ClassCorrelation, is_xor_of_bytes

pytestmark = pytest.mark.usefixtures("simd_level")

BYTES = np.arange(256)
MODEL = np.random.default_rng(0).binomial(8, 0.5, 256).astype(float)


def summed(traces, labels):
    sums = ClassCorrelation(labels.shape[1], 256, traces.shape[1])
    for rows in np.array_split(np.arange(len(traces)), 3):
        sums.update(traces[rows], labels[rows])
    return sums


def scores_of(traces, labels, layer):
    sums = TabledSums(layer, list(range(layer.columns)), traces.shape[1])
    sums.update(traces, labels)
    return readings(sums, sums.peaks())


def plain_peaks(traces, labels, model):
    def standardised(values):
        centred = values - values.mean(axis=0)
        return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-9)

    samples = standardised(traces.astype(float))
    hypotheses = (standardised(model[column[:, None] ^ BYTES]) for column in labels.T)
    return np.stack([np.abs(each.T @ samples).max(axis=1) for each in hypotheses])


@pytest.mark.parametrize(("count", "samples"), [(10, 1), (100, 75), (4000, 300)])
@pytest.mark.parametrize(
    ("dtype", "offset", "spread"),
    [
        (np.int16, 30_000, 2),
        (np.int16, -2048, 5000),
        (np.float32, 0.25, 0.001),
        (np.float64, 1e-30, 1e-33),
    ],
)
def test_peaks_equal_the_largest_of_pearsons_rho(count, samples, dtype, offset, spread):
    rng = np.random.default_rng(1)
    labels = rng.integers(0, 256, (count, 3), np.uint8)
    noise = rng.normal(size=(count, samples))
    noise[:, -1] -= (MODEL[labels[:, 1] ^ 77] - 4) / 2
    noise[:, 1:2] = 0
    traces = (offset + spread * noise).astype(dtype)
    expected = plain_peaks((traces.astype(float) - traces[0]) / spread, labels, MODEL)
    sums = summed(traces, labels)
    rho, places = sums.xor_peaks(MODEL + 1000)
    assert np.allclose(np.abs(rho), expected, atol=1e-9, rtol=0)
    whole = sums.result(1, MODEL[BYTES[:, None] ^ BYTES])
    assert np.allclose(whole[BYTES, places[1]], rho[1], atol=1e-9, rtol=0)


def test_threads_do_not_change_the_peaks(monkeypatch):
    rng = np.random.default_rng(2)
    traces = rng.integers(0, 4096, (3000, 1100), np.int16)
    labels = rng.integers(0, 256, (3000, 5), np.uint8)
    peaks = []
    for threads in ("1", "3"):
        monkeypatch.setenv("MASKLAB_THREADS", threads)
        peaks.append(summed(traces, labels).xor_peaks(MODEL))
    assert np.array_equal(*peaks)


def test_guesses_that_the_traces_cannot_tell_apart_tie_exactly():
    """With two values of the byte, any prediction that varies correlates alike."""
    rng = np.random.default_rng(3)
    labels = rng.choice(np.array([3, 200], np.uint8), (5000, 1))
    traces = (rng.normal(2048, 30, (5000, 40)) + labels).astype(np.int16)
    layer = Layer("round1", lambda blocks: blocks, MODEL[:, None] / 3, columns=1, bitsliced=False)
    scores = scores_of(traces, labels, layer)[0][0]
    varies = MODEL[BYTES ^ 3] != MODEL[BYTES ^ 200]
    assert len(set(scores[varies])) == 1
    assert not scores[~varies].any()


def test_readings_by_transform_equal_those_by_matrix_product(monkeypatch):
    rng = np.random.default_rng(4)
    labels = rng.integers(0, 256, (300, 2), np.uint8)
    gates = np.column_stack([MODEL, BYTES & 1])
    layer = Layer("round1", lambda blocks: blocks, gates, columns=2, bitsliced=False)
    traces = rng.normal(size=(300, 50))
    assert is_xor_of_bytes(layer.predictions())
    assert not is_xor_of_bytes(MODEL[(BYTES[:, None] + BYTES) % 256][:, None])
    by_transform = scores_of(traces, labels, layer)
    monkeypatch.setattr("masklab.attacks.sums.is_xor_of_bytes", lambda _: False)
    assert np.allclose(by_transform, scores_of(traces, labels, layer), atol=2e-6, rtol=0)
