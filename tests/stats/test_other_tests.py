import pickle

import numpy as np
import pytest
from scipy import stats

from masklab import SNR, BivariateTTest, Chi2Test, MultivariateTTest, TTest
from support import reference


def in_pieces(new, *arrays, cuts=(1, 2, 500, 1700)):
    """Fed in pieces, of which each second goes through a pickle and a merge."""
    whole = new()
    for index, pieces in enumerate(zip(*(np.split(array, cuts) for array in arrays), strict=True)):
        part = new() if index % 2 else whole
        part.update(*pieces)
        if part is not whole:
            whole.merge(pickle.loads(pickle.dumps(part)))
    return whole


@pytest.mark.parametrize("points", [(3, 1), (0, 2, 4), (5, 5, 1, 2), tuple(range(8))])
def test_the_product_of_chosen_points_equals_the_two_pass_value(points):
    rng = np.random.default_rng(0)
    traces, groups = rng.normal(2048, 3, (3000, 8)).astype(np.int16), rng.integers(0, 2, 3000)
    products = [
        (x - x.mean(axis=0))[:, points].prod(axis=1, keepdims=True)
        for x in reference.split(traces, groups)
    ]
    reference.assert_close(
        in_pieces(lambda: MultivariateTTest(points), traces, groups).result(),
        reference.welch(*products),
    )


@pytest.mark.usefixtures("simd_level")
def test_bivariate_t_keeps_its_precision_under_drift_and_strong_leaks():
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 2, 24_000)
    traces = rng.exponential(300, (24_000, 12)) + np.arange(24_000)[:, None] // 4000 * rng.integers(
        0, 300, 12
    )
    traces[:, 1] += traces[:, 0] * groups
    traces = traces.astype(np.int16)
    test = in_pieces(BivariateTTest, traces, groups, cuts=range(4000, 24_000, 4000))
    reference.assert_close(test.result(), reference.bivariate_t(traces, groups))


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("edge", [4095, 4096, -4095, -4096, 32767, -32768])
def test_exact_sums_do_not_overflow_at_the_edge_of_their_range(edge):
    traces, groups = np.full((3000, 40), edge, np.int16), np.arange(3000) % 2
    traces[::301] -= np.sign(edge) * np.arange(1, 11, dtype=np.int16)[:, None]
    reference.assert_close(
        in_pieces(TTest, traces, groups).result(), reference.t_test(traces, groups, 1)
    )
    spiky = (traces[:, :11] * (np.arange(3000) % 97 < 3)[:, None]).astype(np.int16) // np.arange(
        1, 12, dtype=np.int16
    )
    for codes in (
        spiky,
        (traces[:, :11] * np.where(np.arange(3000) % 7 < 3, -1, 1)[:, None] // 2).astype(np.int16),
    ):
        reference.assert_close(
            in_pieces(BivariateTTest, codes, groups).result(), reference.bivariate_t(codes, groups)
        )
    means = [traces[groups == group].mean(axis=0) for group in (0, 1)]
    reference.assert_close(
        in_pieces(lambda: SNR(2), traces, groups).result()[0],
        np.var(means, axis=0) / (traces.var(axis=0) - np.var(means, axis=0)),
    )


def test_chi2_equals_scipys_on_the_same_bins():
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 2, 4000)
    traces = np.column_stack(
        [rng.integers(0, 12, 4000), rng.integers(0, 64, 4000) * 4 - 128, np.full(4000, 7)]
    )
    traces[:300, 0] = np.where(groups[:300], 3, traces[:300, 0])
    result = in_pieces(Chi2Test, traces, groups).result()
    for sample, width in enumerate((1, 16)):
        table = stats.contingency.crosstab(groups, traces[:, sample] // width).count
        assert result[sample] == pytest.approx(
            stats.norm.isf(stats.chi2_contingency(table).pvalue / 2)
        )
    assert np.isnan(result[2])


def test_chi2_does_not_depend_on_batching():
    rng = np.random.default_rng(0)
    traces, groups = (
        rng.normal(0.25, 0.001, (3000, 50)) * rng.choice([-1, 1e6], 50),
        rng.integers(0, 2, 3000),
    )
    assert np.array_equal(
        in_pieces(Chi2Test, traces, groups).result(),
        in_pieces(Chi2Test, traces, groups, cuts=[]).result(),
    )


@pytest.mark.usefixtures("simd_level")
def test_snr_equals_the_two_pass_value():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 15, (9000, 3))
    traces = (rng.normal(2048, 9, (9000, 150)) + labels[:, :1]).astype(np.int16)
    result = in_pieces(lambda: SNR(16), traces, labels).result()
    for variable, classes in enumerate(labels.T):
        signal = np.stack([traces[classes == value].mean(axis=0) for value in range(15)])[classes]
        reference.assert_close(result[variable], signal.var(axis=0) / (traces - signal).var(axis=0))
    with pytest.raises(ValueError, match="0 to 15"):
        SNR(16).update(traces, labels + 2)
