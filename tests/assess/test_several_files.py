"""Files that are tested together, and are not alike."""

from itertools import permutations

import numpy as np
import pytest

import masklab
from support.benches import LEAKING, bench, said, saved


def in_any_order(files, **options):
    first, *others = (masklab.tvla(list(order), **options) for order in permutations(files))
    for other in others:
        assert [test.verdict for test in other.tests] == [test.verdict for test in first.tests]
        assert np.allclose(other.t, first.t, equal_nan=True)
    return first


@pytest.mark.parametrize(("scale", "offset"), [(1, 30), (50, 0), (-1, 0), (1, 0)])
@pytest.mark.parametrize("sign", [1, -1])
def test_files_that_each_leak_leak_together(scale, offset, sign):
    rows, groups = bench(sign * 0.4, seed=1)
    files = saved(*bench(0.4), "a.npz"), saved(scale * rows + offset, groups, "b.npz")
    result = in_any_order(files)
    assert result.verdict == "leak" and result.findings[0].sample == LEAKING


@pytest.mark.parametrize("options", [{}, {"chi2": True}, {"bivariate": True}, {"engine": "lascar"}])
def test_weak_leaks_add_up_across_offsets_and_noise_still_passes(options):
    def files(leak):
        days = (bench(leak, seed, samples=20) for seed in range(4))
        return [
            saved((1 + day) * rows + 30 * day, groups, f"{day}.npz")
            for day, (rows, groups) in enumerate(days)
        ]

    assert masklab.tvla(files(0), **options).verdict == "none-detected"
    assert {masklab.tvla(file).verdict for file in files(0.11)} == {"none-detected"}
    result = masklab.tvla(files(0.11), **options)
    assert result.verdict == "leak" and "compared within each" in said(result)


@pytest.mark.parametrize("offset", [0.12, 1])
def test_an_offset_fakes_no_leak_where_the_groups_differ_in_size(offset):
    files = []
    for day, part in enumerate((0.1, 0.9)):
        groups = np.random.default_rng(day + 5).random(20_000) < part
        files.append(saved(bench(0, day, 20_000, 20)[0] + day * offset, groups, f"{day}.npz"))
    assert in_any_order(files).verdict == "none-detected"


def test_a_file_that_barely_leaks_by_itself_keeps_the_others_from_passing():
    rows, groups = bench()
    step = rows[groups == 0, LEAKING].mean() - rows[groups == 1, LEAKING].mean()
    rows[:, LEAKING] += (step + 0.178) * groups
    files = saved(rows, groups, "a.npz"), saved(*bench(-0.1, 1), "b.npz")
    assert masklab.tvla(files[0]).verdict == "leak"
    result = in_any_order(files)
    assert result.verdict == "inconclusive" and "a.npz passes the threshold" in said(result)


def test_a_fault_names_its_file_and_overlap_is_seen():
    (rows, groups), (more, labels) = bench(), bench(seed=1)
    more[5] = 0
    files = [saved(rows, groups, "a.npz"), saved(more, labels, "b.npz")]
    assert "b.npz: Trace 4005 is blank" in said(masklab.tvla(files))
    saved(rows[1000:], groups[1000:], "b.npz")
    assert "3,000 traces are repeated" in said(in_any_order(files))
    more[5] = np.nan
    saved(more, labels, "b.npz")
    with pytest.raises(masklab.InputError, match="b.npz: Trace 4005, sample 0"):
        masklab.tvla(files)


def test_each_file_without_labels_has_a_fixed_plaintext_of_its_own():
    files = []
    for seed, sign in enumerate((1, -1)):
        rows, groups = bench(0.4 * sign, seed)
        texts = np.random.default_rng(seed).integers(0, 256, (len(rows), 16), np.uint8)
        np.savez(f"{seed}.npz", traces=rows, plaintext=np.where(groups[:, None], texts, seed))
        files.append(f"{seed}.npz")
    assert in_any_order(files).verdict == "leak"


def test_one_file_for_each_group():
    rng = np.random.default_rng(0)
    for name, texts in (
        ("f", np.full((1500, 16), 7) * np.arange(16)),
        ("r", rng.integers(0, 256, (1500, 16))),
    ):
        weights = np.unpackbits(texts.astype(np.uint8)[..., None], axis=2).sum(axis=2)
        np.savez(name, traces=weights + rng.normal(size=weights.shape), plaintext=texts)
    result = in_any_order(["f.npz", "r.npz"])
    assert result.verdict == "leak" and "not interleaved" in said(result)


def test_opposite_fixed_inputs_do_not_cancel_even_in_one_file():
    options = {"shares": 1, "traces": 3000, "key": "ffffffff", "vary": "plaintext"}
    for seed, fixed in enumerate(("00000000", "ffffffff")):
        masklab.capture("and32", f"{seed}.h5", fixed=fixed, seed=seed, leakage="value", **options)
    assert in_any_order(["0.h5", "1.h5"]).verdict == "leak"
    assert masklab.tvla(masklab.convert(["0.h5", "1.h5"], "both.h5")).verdict != "none-detected"


def test_only_the_traces_of_one_input_count_for_the_power():
    def effect(*inputs):
        sets = [
            masklab.stream("and32", traces=2000, key="ffffffff", fixed=fixed, seed=seed)
            for seed, fixed in enumerate(inputs)
        ]
        return masklab.tvla(sets).tests[0].detectable_effect

    assert effect("00000000", "01000000") > 1.3 * effect("00000000", "00000000")
