import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from masklab import BivariateTTest, TTest
from masklab.stats.bivariate import PairSums
from support import reference

KINDS = {
    "12-bit": lambda rng, shape: rng.normal(2048, 200, shape).astype(np.int16),
    "offset 2048, σ 2": lambda rng, shape: rng.normal(2048, 2, shape).astype(np.uint16),
    "all of int16": lambda rng, shape: rng.integers(-32768, 32768, shape, dtype=np.int16),
    "float32 at 0.25": lambda rng, shape: rng.normal(0.25, 0.001, shape).astype(np.float32),
    "int8": lambda rng, shape: rng.integers(-128, 128, shape, dtype=np.int8),
    "int64": lambda rng, shape: rng.integers(10**6, 10**6 + 999, shape),
    "big-endian": lambda rng, shape: rng.normal(0, 1, shape).astype(">f8"),
    "strided": lambda rng, shape: np.asfortranarray(rng.exponential(100, shape).astype(np.int16)),
}


def fed(test, traces, groups, cuts=()):
    for part, labels in zip(np.split(traces, cuts), np.split(groups, cuts), strict=True):
        test.update(part, labels)
    return test


def data(seed=0, count=600, samples=21, kind="12-bit"):
    rng = np.random.default_rng(seed)
    return KINDS[kind](rng, (count, samples)), rng.integers(0, 2, count)


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", [1, 2, 3, 4, 8])
def test_t_equals_the_two_pass_value(order, kind):
    traces, groups = data(order, 3000, 70, kind)
    reference.assert_close(
        fed(TTest(order), traces, groups, [1, 700]).result(),
        reference.t_test(traces, groups, order),
    )


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("kind", KINDS)
def test_bivariate_t_equals_the_two_pass_value(kind):
    traces, groups = data(1, 2500, 37, kind)
    reference.assert_close(
        fed(BivariateTTest(), traces, groups, [1, 700]).result(),
        reference.bivariate_t(traces, groups),
    )


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("samples", [1, 8, 9, 16, 17, 50])
def test_pair_sums_are_symmetric_whatever_the_width_and_the_threads(samples, monkeypatch):
    traces, groups = data(2, 700, samples)
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("MASKLAB_THREADS", threads)
        results.append(fed(BivariateTTest(), traces, groups, [3, 300]).result())
    assert np.array_equal(results[0], results[1].T)
    reference.assert_close(results[0], reference.bivariate_t(traces, groups))


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("reach", [4094, 4095, 4096])
def test_pair_sums_hold_codes_that_all_lie_far_from_their_mean(reach):
    signs = np.resize([1, 1, -1, -1], 1000)[:, None]
    traces = (signs * (reach - np.arange(20))).astype(np.int16)
    sums = PairSums(20)
    sums.update(traces, np.ones(1000, bool))
    values = traces.astype(np.int64)  # how a product of floats rounds depends on the host
    assert np.allclose(sums.state[0], values.T @ values, rtol=1e-14)
    assert np.allclose(sums.state[2], (values**2).T @ values**2, rtol=1e-13)


@pytest.mark.usefixtures("simd_level")
def test_an_outlier_as_first_trace_costs_no_precision():
    traces, groups = data(kind="offset 2048, σ 2", count=20_000, samples=9)
    traces = traces.astype(np.int16)
    traces[0] = -32768
    for order in (1, 2, 3, 4):
        reference.assert_close(
            fed(TTest(order), traces, groups).result(), reference.t_test(traces, groups, order)
        )
    reference.assert_close(
        fed(BivariateTTest(), traces, groups).result(), reference.bivariate_t(traces, groups)
    )


@given(
    st.integers(0, 999),
    st.lists(st.integers(0, 600), max_size=5),
    st.integers(1, 90),
    st.booleans(),
)
def test_any_split_merged_and_pickled_gives_the_same_t(seed, cuts, samples, bivariate):
    traces, groups = data(seed, samples=samples)
    new = BivariateTTest if bivariate else lambda: TTest(4)
    merged = new()
    for part, labels in zip(
        np.split(traces, sorted(cuts)), np.split(groups, sorted(cuts)), strict=True
    ):
        merged.merge(pickle.loads(pickle.dumps(fed(new(), part, labels))))
    reference.assert_close(merged.result(), fed(new(), traces, groups).result())


def test_batches_of_one_group_each_give_the_value_of_shuffled_ones():
    traces, groups = data()
    by_group = np.argsort(groups)
    t = fed(TTest(2), traces[by_group], groups[by_group], [np.sum(groups == 0)]).result()
    reference.assert_close(t, reference.t_test(traces, groups, 2))


def test_a_constant_sample_is_no_evidence_and_one_that_differs_by_group_is_a_leak():
    traces, groups = data()
    traces = traces / 10
    traces[:, 0], traces[:, 1] = 0.1, 0.1 + groups
    t = fed(TTest(3), traces, groups, [100]).result()
    assert np.isnan(t[:, 0]).all()
    assert t[0, 1] == -np.inf


def test_a_bad_batch_is_named_and_changes_nothing():
    traces, groups = data(kind="float32 at 0.25")
    test = fed(TTest(2), traces, groups)
    before, spoilt = test.result(), traces.copy()
    spoilt[17, 5] = np.nan
    for arguments, cause in [
        ((spoilt, groups), "Trace 17, sample 5"),
        ((traces, groups * 2), "in group 2"),
        ((traces, groups[1:]), "600 traces"),
        ((traces[:, 1:], groups), "20 samples"),
        ((traces[0], groups), "shaped"),
    ]:
        with pytest.raises(ValueError, match=cause):
            test.update(*arguments)
    assert np.array_equal(test.result(), before)


def test_an_empty_group_is_named():
    traces, groups = data()
    with pytest.raises(ValueError, match=r"Group 1 \(random\) is empty"):
        fed(TTest(), traces, groups * 0).result()


def test_unlike_accumulators_do_not_merge():
    test = fed(TTest(2), *data())
    for other in (test, TTest(1), BivariateTTest(), fed(TTest(2), *data(samples=3))):
        with pytest.raises(ValueError, match=r"[Mm]erge"):
            test.merge(other)


def test_all_pairs_of_a_long_trace_are_refused_at_once():
    with pytest.raises(ValueError, match=r"TiB.*at most [\d,]+ samples"):
        BivariateTTest().update(np.zeros((2, 300_000), np.int16), [0, 1])
