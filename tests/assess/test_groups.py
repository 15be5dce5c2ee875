"""The ways in which other people's traces fall into two groups."""

import numpy as np
import pytest

import masklab
from support import json_command


def two_groups(leak=1.0, count=2000):
    rng = np.random.default_rng(0)
    traces, group = rng.normal(size=(count, 30)), rng.integers(0, 2, count)
    traces[:, 11] += leak * group
    return traces + rng.normal(0, 5, 30), group


def test_a_file_for_each_group():
    for leak, verdict in (1, "leak"), (0, "inconclusive"):
        traces, group = two_groups(leak)
        np.save("fixed.npy", traces[group == 0])
        np.save("random.npy", traces[group == 1])
        result = json_command("tvla", "fixed.npy", "random.npy", "--groups", "files")
        assert result["groups"] == np.bincount(group).tolist()
        assert result["tests"][0]["max_t"] == pytest.approx(
            masklab.tvla(traces, group=group).tests[0].max_t
        )
        assert result["verdict"] == verdict
    with pytest.raises(masklab.InputError, match="takes two files"):
        masklab.tvla("fixed.npy", groups="files")


def test_an_offset_between_the_two_files_is_no_leak():
    traces, group = two_groups(0)
    assert (
        masklab.tvla([traces[group == 0], traces[group == 1] + 1], groups="files").verdict
        == "inconclusive"
    )


@pytest.mark.parametrize("plaintexts_vary", [False, True])
def test_fixed_against_random_key(plaintexts_vary):
    traces, group = two_groups()
    key, plaintext = np.random.default_rng(1).integers(1, 256, (2, 2000, 16))
    key, plaintext = key * group[:, None], plaintext * plaintexts_vary
    for options in {}, {"groups": "key"}:
        result = masklab.tvla(traces, key=key, plaintext=plaintext, **options)
        assert (result.verdict, result.counts) == ("leak", tuple(np.bincount(group)))


def test_a_key_and_a_plaintext_that_recur_apart_are_ambiguous():
    traces, group = two_groups()
    key, plaintext = np.random.default_rng(1).integers(1, 256, (2, 2000, 16))
    arrays = {
        "traces": traces,
        "key": key * group[:, None],
        "plaintext": plaintext * group[::-1, None],
    }
    with pytest.raises(masklab.InputError, match="--groups key or --groups plaintext"):
        masklab.tvla(arrays)
    assert masklab.tvla(arrays, groups="plaintext").verdict == "none-detected"


@pytest.mark.parametrize("names", [(-1, 1000, 3), ("A", "b", "other"), (0.5, 0, 1)])
def test_any_two_labels(names):
    traces, group = two_groups()
    labels = np.array(names)[np.where(np.arange(2000) % 10, group, 2)]
    with pytest.raises(masklab.InputError, match="--groups 1,2"):
        masklab.tvla(traces, group=labels)
    result, kept = masklab.tvla(traces, group=labels, groups=names[:2]), np.arange(2000) % 10 > 0
    assert np.allclose(result.t, masklab.tvla(traces[kept], group=group[kept]).t)
    assert "200 of 2,000 traces have neither" in result.warnings[0]
