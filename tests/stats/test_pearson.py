"""The correlation with any predictions, and with a distance of two bytes, against numpy's."""

import numpy as np
import pytest

import masklab
from masklab.stats.distances import DistanceCorrelation
from support.foreign import WEIGHT

pytestmark = pytest.mark.usefixtures("simd_level")
LEVELS = [(np.int16, 30_000, 2), (np.float32, 0.25, 0.001), (np.float64, 1e-60, 1e-63)]


def plain(predictions, traces):
    count = predictions.shape[1]
    return np.corrcoef(predictions.T, (traces - traces[0].astype(float)).T)[:count, count:]


@pytest.mark.parametrize(("dtype", "offset", "spread"), LEVELS)
def test_batches_and_merges_give_pearsons_rho(dtype, offset, spread):
    rng = np.random.default_rng(0)
    predictions = 1e6 + rng.normal(size=(900, 3, 2))
    noise = rng.normal(size=(900, 70)) + np.linspace(0, 3, 900)[:, None]
    traces = (offset + spread * (noise + predictions[:, :1, 0] - 1e6)).astype(dtype)
    one, other = masklab.Correlation(), masklab.Correlation()
    for sums, rows in (
        (one, slice(1)),
        (one, slice(1, 500)),
        (one, slice(0)),
        (other, slice(500, 900)),
    ):
        sums.update(traces[rows], predictions[rows])
    one.merge(other)
    expected = plain(predictions.reshape(900, -1), traces)
    assert np.allclose(one.result().reshape(6, -1), expected, atol=1e-8, rtol=0)
    assert np.array_equal(one._peaks()[1], np.abs(expected).argmax(axis=1))


def test_a_constant_is_no_evidence_and_a_bad_batch_changes_nothing():
    sums, ramp = masklab.Correlation(), np.arange(30.0)
    for rows in np.split(np.arange(30), 3):
        both = np.column_stack([ramp, np.full(30, 0.1)])[rows]
        sums.update(both, both)
    for bad in np.full((2, 2), np.nan), np.zeros((2, 3)), np.zeros((3, 2)):
        with pytest.raises(ValueError, match="predictions"):
            sums.update(np.ones((2, 2)), bad)
    assert np.allclose(sums.result(), [[1, 0], [0, 0]])


@pytest.mark.parametrize(("count", "samples"), [(40, 1), (9000, 75)])
@pytest.mark.parametrize(("dtype", "offset", "spread"), LEVELS)
def test_distances_give_pearsons_rho(count, samples, dtype, offset, spread):
    rng = np.random.default_rng(1)
    table = rng.permutation(256).astype(np.uint8)
    firsts, seconds = rng.integers(0, 256, (2, count, 3), np.uint8)
    traces = (offset + spread * rng.normal(size=(count, samples))).astype(dtype)
    sums = DistanceCorrelation(table, 3, samples)
    for rows in slice(5), slice(5, None):
        sums.update(traces[rows], firsts[rows], seconds[rows])
    rho, places = (each.reshape(3, 256) for each in sums.peaks())
    for n in range(3):
        expected = plain(
            WEIGHT[table[firsts[:, n, None] ^ np.arange(256)] ^ seconds[:, n, None]], traces
        )
        assert np.allclose(sums.result(n), expected, atol=1e-6, rtol=0)
        assert np.allclose(np.abs(rho[n]), np.abs(expected).max(axis=1), atol=1e-6, rtol=0)
        assert np.allclose(rho[n], expected[np.arange(256), places[n]], atol=1e-6, rtol=0)
