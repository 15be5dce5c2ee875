import itertools

import numpy as np
import pytest

from masklab.stats.correlation import ClassCorrelation
from masklab.stats.ranking import best_keys, log2_rank
from masklab.stats.threshold import threshold


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize(
    ("dtype", "spread"), [(np.int16, 2), (np.int16, 7000), (np.float32, 2), (np.float64, 2)]
)
def test_a_biased_or_signed_model_gives_pearsons_rho(dtype, spread):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 4, (3000, 5), dtype=np.uint8)
    models = np.array([[0, 0, 0, 1], [-3, 1, 0.5, -1]])
    traces = (rng.normal(2048, spread, (3000, 75)) + 3 * (labels[:, :1] == 3)).astype(dtype)
    sums, other = ClassCorrelation(5, 4, 75), ClassCorrelation(5, 4, 75)
    sums.update(traces[:1001], labels[:1001])
    other.update(traces[1001:], labels[1001:])
    sums.merge(other)
    chosen = np.array([70, 3, 16])
    assert np.allclose(sums.result(1, models, chosen), sums.result(1, models)[:, chosen])
    for column in range(5):
        expected = np.corrcoef(models[:, labels[:, column]], traces.T.astype(float))[:2, 2:]
        assert np.allclose(sums.result(column, models), expected, atol=1e-9, rtol=0)


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("later", [np.int16, np.float32])
@pytest.mark.parametrize("is_merged", [False, True])
def test_class_sums_outgrow_32_bits_and_take_floats_after_codes(later, is_merged):
    rng = np.random.default_rng(0)
    labels = (rng.random((90_000, 1)) < 0.1).astype(np.uint8)
    traces = rng.integers(32_000, 32_700, (90_000, 3)) + 5 * labels
    sums = ClassCorrelation(1, 2, 3)
    for index, rows in enumerate(np.split(np.arange(90_000), 3)):
        part = ClassCorrelation(1, 2, 3) if is_merged else sums
        part.update(traces[rows].astype(later if index == 1 else np.int16), labels[rows])
        if is_merged:
            sums.merge(part)
    expected = np.corrcoef(labels.T, traces.T)[0, 1:]
    assert np.allclose(sums.result(0, np.array([0.0, 1.0])), expected, atol=1e-9, rtol=0)


def test_ranks_and_best_keys_agree_with_trying_every_key():
    scores = np.random.default_rng(1).normal(size=(4, 8))
    keys = sorted(
        itertools.product(range(8), repeat=4), key=lambda key: -scores[range(4), key].sum()
    )
    assert best_keys(scores, 50).tolist() == [list(key) for key in keys[:50]]
    for rank in (1, 10, 300, 4096):
        assert log2_rank(scores, np.array(keys[rank - 1])) == pytest.approx(np.log2(rank), abs=0.3)


def test_the_threshold_follows_from_alpha_and_the_number_of_tests():
    many = (10**6, 10**6)
    assert round(threshold(1e-5, 5000, many), 1) == 6.0
    assert round(threshold(1e-5, 10**6, many), 1) == 6.8
    assert threshold(1e-5, 5000, (20, 20)) > 7.5
