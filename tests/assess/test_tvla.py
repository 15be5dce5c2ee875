import numpy as np
import pytest

import masklab


def saved(traces, groups, name="set.npz"):
    np.savez(name, traces=traces, group=groups)
    return name


def noise(count=4000, samples=30, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(0, 1, (count, samples)), rng.integers(0, 2, count)


def verdicts(result):
    return [test.verdict for test in result.tests]


def emulated(order=1, bivariate=False, **options):
    options = {"gadget": "v1", "region": "round1.sbox", "traces": 4000, "seed": 7} | options
    with masklab.stream("pyjamask128", **options) as live:
        return masklab.tvla(live, order=order, bivariate=bivariate)


@pytest.mark.parametrize("options", [{"shares": 1}, {"rng": "off"}, {"shares": 1, "noise": 0}, {}])
def test_unmasked_code_leaks_at_order_1_and_so_does_v1_by_transitions(options):
    (test,) = emulated(**options).tests
    assert (test.verdict, test.two_halves) == ("leak", "leak")


def test_two_shares_of_values_leak_only_in_pairs():
    result = emulated(order=2, bivariate=True, leakage="value", traces=20_000)
    assert verdicts(result) == ["none-detected", "none-detected", "leak"]
    assert result.findings[0].t == result.tests[2].max_t
    assert result.info.origin == "simulated"


def test_planted_leaks_are_found_at_their_order_and_sample():
    traces, groups = noise(20_000)
    traces[:, 3] += 0.2 * groups
    traces[:, 8] *= 1 + 0.2 * groups
    traces[groups == 1, 12] = np.random.default_rng(1).exponential(1, groups.sum()) - 1
    traces[:, 21] = np.where(groups == 1, traces[:, 20] * 0.6 + traces[:, 21] * 0.8, traces[:, 21])
    result = masklab.tvla(saved(traces, groups), order=3, bivariate=True)
    assert [test.sample for test in result.tests] == [3, 8, 12, (20, 21)]
    assert verdicts(result) == ["leak"] * 4


def test_noise_passes_though_it_crosses_4_5():
    traces, groups = noise(400, 200_000)
    (test,) = masklab.tvla(saved(traces.astype(np.float32), groups)).tests
    assert 4.5 < test.max_t < test.threshold
    assert (test.verdict, test.two_halves) == ("none-detected", "none-detected")


def test_too_few_traces_or_a_dead_probe_are_inconclusive():
    traces, groups = noise(1000)
    assert verdicts(masklab.tvla(saved(traces, groups), order=4))[::3] == [
        "none-detected",
        "inconclusive",
    ]
    assert verdicts(masklab.tvla(saved(traces * 0, groups))) == ["inconclusive"]


def test_a_sample_that_is_constant_in_each_group_is_a_leak():
    traces, groups = noise()
    traces[:, 0], traces[:, 1] = 5, groups
    result = masklab.tvla(saved(traces, groups))
    assert (result.verdict, result.tests[0].sample) == ("leak", 1)
    assert result.as_dict()["tests"][0]["max_t"] > 1e300


def test_clipping_is_warned_of_with_its_share():
    traces, groups = noise()
    assert masklab.tvla(saved(traces, groups)).warnings == []
    (warning,) = masklab.tvla(saved(np.minimum(traces, 1.2816), groups)).warnings
    assert float(warning.split("%")[0].split()[-1]) == pytest.approx(10, abs=1)


def test_bad_data_is_named_by_its_place_in_the_file():
    traces, groups = noise(40_000, 4)
    with pytest.raises(masklab.InputError, match=r"Group 0 \(fixed\) is empty"):
        masklab.tvla(saved(traces, groups | 1))
    with pytest.raises(masklab.InputError, match="trace 0 has group 2"):
        masklab.tvla(saved(traces, groups * 0 + 2))
    traces[30_001, 2] = np.nan
    with pytest.raises(masklab.InputError, match="Trace 30001, sample 2"):
        masklab.tvla(saved(traces, groups))
    assert masklab.tvla("set.npz", exclude="30001:30002").verdict == "none-detected"


def test_files_are_tested_as_one_set_but_none_twice():
    traces, groups = noise()
    parts = [saved(traces[:999], groups[:999], "a.npz"), saved(traces[999:], groups[999:], "b.npz")]
    assert np.allclose(
        masklab.tvla(parts, order=2).t, masklab.tvla(saved(traces, groups), order=2).t
    )
    with pytest.raises(masklab.InputError, match="count twice"):
        masklab.tvla(["a.npz", "a.npz"])


def test_a_recurring_plaintext_stands_in_for_group_labels(leaky_file, random_file):
    with masklab.open_traces(leaky_file) as traces:
        batch = traces.read()
    np.savez("unlabelled.npz", traces=batch.traces, plaintext=batch.plaintext)
    assert np.allclose(masklab.tvla("unlabelled.npz").t, masklab.tvla(leaky_file).t)
    with pytest.raises(masklab.InputError, match="fixed-vs-random"):
        masklab.tvla(random_file)


def test_setups_that_cannot_leak_are_warned_of():
    assert "--vary key" in emulated(region="keyschedule", traces=200).warnings[0]
    assert "--fixed2" in emulated(plan="fixed-vs-fixed", traces=200).warnings[0]
