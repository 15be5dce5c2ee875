import numpy as np
import pytest
from scipy import stats

import masklab
from masklab.bench import protocol
from masklab.bench.emulated_board import EmulatedBoard
from masklab.stats.lda import BitLda

LINEAR = {"region": "round1.linear", "plan": "random", "stop_early": True}
PROFILE = {"profiling": "reveal-masks", "vary": "both", "seed": 1}


def attack(traces, training=3000, target="pyjamask128", experiments=None, **options):
    profile = masklab.stream(target, traces=training, **LINEAR | PROFILE | options)
    live = masklab.stream(target, traces=traces, seed=2, **LINEAR | options)
    return masklab.templates(profile, live, experiments=experiments), live.options.key.hex()


def test_lda_gives_the_log_odds_of_its_two_gaussians():
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2, (5000, 3), np.uint8)
    traces = (rng.normal(500, 2, (5000, 4)) + bits @ rng.normal(size=(3, 4))).astype(np.float32)
    trainer = BitLda(4, 3)
    trainer.update(traces[:99], bits[:99])
    trainer.update(traces[99:], bits[99:])
    classes = [traces[bits[:, 1] == value].astype(float) for value in (0, 1)]
    pooled = sum(np.cov(part.T, ddof=0) * len(part) for part in classes) / 5000
    zero, one = (
        stats.multivariate_normal(part.mean(axis=0), pooled).logpdf(traces) for part in classes
    )
    assert np.allclose(trainer.fit().log_odds(traces)[:, 1], zero - one, atol=2e-3)


def test_one_trace_of_v1_gives_the_state_and_the_key():
    result, key = attack(20, gadget="v1", shares=8, leakage="value")
    assert (result.states_recovered, result.key, result.verified) == (1, key, True)
    assert result.ranks["round1"][0] == (1, 0)


def test_hardened_takes_thousands_even_with_the_ands_in_view():
    result, key = attack(30_000, training=20_000, region="round1", experiments=3)
    assert result.states_recovered == 0 and 0.35 < result.bit_error_rate < 0.5
    assert (result.key, result.verified) == (key, True)
    assert result.success[0].success_rate[0] == 0 and result.success[-1].log2_rank[0] < 10


def test_a_later_round_of_pyjamask96_gives_its_state():
    result, _ = attack(5, target="pyjamask96", gadget="v1", region="round3.linear", leakage="value")
    assert (result.round, result.states_recovered, result.key) == (3, 1, None)


def test_profiling_changes_no_sample_and_takes_deliberate_steps(random_file):
    options = {"traces": 70, "seed": 1, "region": "round1"}
    plain, revealing = (
        masklab.stream("pyjamask128", profiling=mode, **options) for mode in (None, "reveal-masks")
    )
    assert np.array_equal(plain.read().traces, revealing.read().traces)
    assert plain.read().masks is None and revealing.read().masks.shape == (70, 32)
    assert "REVEALS-MASKS" in masklab.build("pyjamask128", profiling="reveal-masks").hex.name
    with pytest.raises(masklab.BenchError, match="does not know"):
        protocol.reveal_shares(EmulatedBoard(plain.bench.elf, plain.options), 32)
    with pytest.raises(masklab.InputError, match="reveal-masks"):
        masklab.stream("pyjamask128", profiling=True, **options)
    with pytest.raises(masklab.InputError, match="never assesses"):
        masklab.run({"target": "pyjamask128", "profiling": "reveal-masks"} | options)
    with pytest.raises(masklab.InputError, match="Capture both alike"):
        masklab.templates(plain, random_file)


def test_files_work_and_unlike_ones_are_refused(random_file):
    options = LINEAR | {"gadget": "v1", "leakage": "value"}
    masklab.capture("pyjamask128", "profile.h5", traces=2000, **options | PROFILE)
    masklab.capture("pyjamask128", "target.h5", traces=1, **options)
    assert masklab.templates(
        "profile.h5", masklab.convert("target.h5", "blind.npz", without_key=True)
    ).verified
    for other, cause in (random_file, "shares 2"), ("profile.h5", "those of the profile"):
        with pytest.raises(masklab.InputError, match=cause):
            masklab.templates("profile.h5", other)
