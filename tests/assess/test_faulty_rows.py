"""Faults of a bench must neither hide a leak nor fake one, and a sound bench draws no warning."""

import re

import numpy as np
import pytest

import masklab
from masklab.assess import sums_file
from masklab.assess.test_suite import TvlaOptions
from masklab.assess.tvla import Assessment
from masklab.traces.base import Batch, Info
from support.benches import (
    LEAKING,
    NOISES,
    RAMP,
    SAMPLES,
    TRACES,
    bench,
    codes,
    said,
    saved,
    tvla_of,
)


def low_pass(rows, pole):
    from scipy.signal import lfilter

    return lfilter([1], [1, -pole], rows, axis=1)


def shifted(rows, shifts):
    return np.stack([np.roll(row, shift) for row, shift in zip(rows, shifts, strict=True)])


SOUND = {
    "plain": lambda rows, rng: rows,
    "12 bits": lambda rows, rng: codes(rows),
    "8 bits, noise of one code": lambda rows, rng: np.rint(rows).astype(np.int8),
    "warming up": lambda rows, rng: rows + 0.5 * RAMP,
    "an offset for each trace": lambda rows, rng: rows + 5 * rng.normal(size=(TRACES, 1)),
    "slow noise": lambda rows, rng: low_pass(rows, 0.99),
    "four samples": lambda rows, rng: codes(rows[:, :4]),
    "one sample": lambda rows, rng: codes(rows[:, :1]),
    "samples of unequal noise": lambda rows, rng: rows * np.geomspace(0.01, 100, SAMPLES),
    "heavy tails": lambda rows, rng: rng.laplace(size=rows.shape),
    **{
        name: lambda rows, rng, name=name: NOISES[name](rng, rows.shape).astype(np.int16)
        for name in ("two codes", "rare steps", "three codes")
    },
}


@pytest.mark.parametrize("kind", SOUND)
def test_a_sound_bench_passes_without_a_word(kind):
    for seed in range(4):
        rows, groups = bench(seed=seed)
        result = tvla_of(SOUND[kind](rows, np.random.default_rng(seed + 9)), groups)
        assert (result.verdict, result.warnings) == ("none-detected", [])


@pytest.mark.parametrize("traces", [130, 300, 20_000])
@pytest.mark.parametrize("order", ["coin", "alternating", "pairs", "one in three"])
def test_any_even_order_of_the_groups_is_sound(traces, order):
    rows, groups = bench(traces=max(traces, 200 * (order == "one in three")))
    steps = np.arange(len(rows))
    orders = {"alternating": steps % 2, "pairs": steps // 2 % 2, "one in three": steps % 3 > 0}
    result = tvla_of(rows, orders.get(order, groups))
    assert (result.verdict, result.warnings) == ("none-detected", [])


def test_measured_traces_draw_no_doubt_but_those_that_jitter(public):
    def screened(path):
        with masklab.open_traces(public / path) as traces:
            rows = traces.read().traces
        return [
            note for note in tvla_of(rows, np.arange(len(rows)) % 2).warnings if "%" not in note
        ]

    assert screened("chipwhisperer/Tutorial_B5.cwp") == []
    assert "--align" in " ".join(screened("chipwhisperer/jittertime.cwp"))


def with_rows(rows, where, value):
    rows[where] = value
    return rows


#: Each spoils traces of 12 bits; and what must then be said.
FAULTS = {
    "one blank": (lambda r: with_rows(r, 1234, 0), "Trace 1234 is blank.*--exclude 1234:1235"),
    "the first blank": (lambda r: with_rows(r, 0, 0), "Trace 0 is blank"),
    "the last saturated": (lambda r: with_rows(r, -1, 4095), "Trace 3999 is blank or saturated"),
    "half blank": (lambda r: with_rows(r, slice(2000), 0), "2,000 traces are blank.* 0:2000"),
    "flat at the mean": (lambda r: with_rows(r, slice(0, None, 2), 2000), "among them 0:1,2:3"),
    "cut short": (lambda r: with_rows(r, (77, slice(60, None)), 0), "Trace 77 is over 8 σ"),
    "a spike": (lambda r: with_rows(r, (501, LEAKING), 30_000), "sample 50.*--exclude 501:502"),
    "drift": (lambda r: r + (240 * RAMP).astype(np.int16), "level drifts"),
    "hum": (lambda r: r + (90 * np.sin(300 * RAMP)).astype(np.int16), "level drifts"),
    "a step": (lambda r: r + np.int16(300) * (RAMP > 0.75), r"around trace (299\d|300\d)"),
    "drift in one sample": (
        lambda r: r + (240 * RAMP * (np.arange(SAMPLES) == LEAKING)).astype(np.int16),
        "sample 50 drifts",
    ),
    "more noise later": (
        lambda r: r + (RAMP > 0.3) * np.random.default_rng(1).normal(0, 60, r.shape),
        "gain or the noise",
    ),
    "jitter": (lambda r: shifted(r, np.random.default_rng(1).integers(0, 20, TRACES)), "--align"),
    "jitter of one sample": (
        lambda r: shifted(r, np.random.default_rng(1).integers(0, 2, TRACES)),
        "jitter",
    ),
    "smooth jitter": (
        lambda r: shifted(
            r + 400 * np.sin(np.arange(SAMPLES) / 6),
            np.random.default_rng(1).integers(0, 9, TRACES),
        ),
        "jitter",
    ),
    "stale": (lambda r: r[::8].repeat(8, axis=0), "3,500 traces are repeated"),
    "a sample at the limit": (lambda r: with_rows(r, (slice(None), LEAKING), 32767), "clipped in"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("leak", [0, 0.3])
def test_a_fault_is_named_and_is_no_pass(fault, leak):
    spoil, words = FAULTS[fault]
    rows, groups = bench(leak)
    result = tvla_of(spoil(codes(rows)), groups)
    assert result.verdict in (["leak", "inconclusive"] if leak else ["inconclusive"])
    assert re.search(words, said(result)), said(result)


@pytest.mark.parametrize(
    "shifts", [lambda rng: rng.integers(0, 2500, 600), lambda rng: 9 * (rng.random(600) < 0.15)]
)
def test_jitter_that_is_very_long_or_rare_is_found(shifts):
    rows, groups = bench(traces=600, samples=5000)
    assert "jitter" in said(tvla_of(shifted(rows, shifts(np.random.default_rng(1))), groups))


def test_the_remedy_works_and_rows_keep_their_numbers():
    rows, groups = bench(0.6)
    rows = with_rows(codes(rows), [100, 3000], 0)
    assert "Trace 3000 is" in said(tvla_of(rows, groups, exclude="0:500"))
    result = masklab.tvla("set.npz", exclude="100:101,3000:3001")
    assert (result.verdict, result.warnings) == ("leak", ["2 traces were left out."])


def test_alignment_lifts_the_doubt_of_jitter():
    rows, groups = bench(0.6)
    rows = shifted(rows, np.random.default_rng(1).integers(0, 9, TRACES))
    assert tvla_of(rows, groups).verdict == "inconclusive"
    assert tvla_of(rows, groups, align=True).verdict == "leak"
    assert tvla_of(rows, groups, max_shift=12).verdict == "leak"


@pytest.mark.parametrize("options", [{}, {"order": 2}, {"chi2": True}, {"engine": "lascar"}])
def test_blank_rows_of_one_group_fake_no_leak(options):
    rows, groups = bench()
    result = tvla_of(with_rows(codes(rows), np.flatnonzero(groups)[:300], 0), groups, **options)
    assert result.tests[-1].max_t > 10 and result.verdict == "inconclusive"


@pytest.mark.parametrize("how", ["in turn", "as a block", "shuffled", "one group"])
def test_copies_fake_no_leak(how):
    rows, groups = bench()
    chosen = {
        "in turn": np.arange(TRACES) // 10,
        "as a block": np.arange(TRACES) % 400,
        "shuffled": np.random.default_rng(1).integers(0, 400, TRACES),
        "one group": np.where(groups, np.arange(TRACES), groups.argmin()),
    }[how]
    result = tvla_of(rows[chosen], groups[chosen])
    assert result.tests[0].max_t > 7 and result.verdict == "inconclusive"
    assert "repeated" in said(result)


def test_copies_are_found_where_only_some_fingerprints_are_kept():
    rows, groups = bench(traces=20_000, samples=16)
    assert tvla_of(rows, groups).warnings == []
    assert "Trace 15001 is repeated" in said(
        tvla_of(with_rows(rows.copy(), 15_001, rows[15_000]), groups)
    )
    rows[10_000:] = rows[:10_000]
    assert "repeated" in said(tvla_of(rows, groups))


def test_a_leak_stands_where_the_fault_cannot_explain_it():
    rows, groups = bench(1.0)
    rows[7], rows[9] = 0, rows[8]
    result = tvla_of(rows + 2 * RAMP, groups)
    assert result.verdict == "leak" and result.findings[0].sample == LEAKING
    assert "Trace 7 is blank" in said(result)


def test_a_simulation_without_noise_is_not_taken_for_copies():
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 2, 2000)
    weights = np.where(groups[:, None], rng.binomial(8, 0.5, (2000, 16)), np.arange(16) % 9)
    assert tvla_of(weights, groups).verdict == "leak"


@pytest.mark.parametrize(
    "change",
    [RAMP, RAMP > 0.5, RAMP * np.random.default_rng(1).normal(size=SAMPLES), "gain", "noise", 0],
    ids=["drift", "step", "drift by sample", "gain", "noise", "nothing"],
)
def test_groups_taken_in_turns_give_no_verdict(change):
    rows, _ = bench()
    groups = np.arange(TRACES) >= TRACES // 2
    if isinstance(change, str):
        mean = rows.mean(axis=0) * (change == "noise")
        rows[groups] = mean + 1.3 * (rows[groups] - mean)
    else:
        rows += change
    result = tvla_of(rows, groups, order=2)
    assert result.verdict == "inconclusive" and "not interleaved" in said(result)


def test_groups_of_uneven_share_and_long_turns_are_not_interleaved_either():
    rows, _ = bench()
    uneven = np.random.default_rng(1).random(TRACES) < np.where(RAMP[:, 0] > 0.5, 0.85, 0.15)
    for groups in uneven, np.arange(TRACES) // 100 % 2:
        assert tvla_of(rows + RAMP, groups).verdict == "inconclusive"


def test_a_leak_that_no_change_of_the_bench_resembles_stands_in_turns():
    rows, _ = bench()
    groups = np.arange(TRACES) >= TRACES // 2
    rows[groups, LEAKING] += 1
    result = tvla_of(rows + 3 * groups[:, None], groups)
    assert [finding.sample for finding in result.findings] == [LEAKING]
    assert "not interleaved" in said(result)


def test_a_leak_that_later_traces_cancel_is_no_pass():
    rows, groups = bench()
    rows[:, LEAKING] += 0.6 * (groups - 0.5) * np.where(RAMP[:, 0] < 0.5, 1, -1)
    result = tvla_of(rows, groups)
    assert result.verdict == "inconclusive" and "traces leak, with" in said(result)


def test_traces_that_are_nearly_all_clipped_are_inconclusive():
    rows, groups = bench()
    result = tvla_of(np.clip(np.rint(400 * rows), -100, 100), groups)
    assert result.verdict == "inconclusive" and "Lower the gain" in result.tests[0].reason


def test_one_input_with_two_outputs_or_two_fixed_inputs_are_no_pass():
    rows, groups = bench()
    texts = np.random.default_rng(1).integers(0, 256, (TRACES, 16), np.uint8) * groups[:, None]
    outputs, odd = texts ^ 0x5A, np.flatnonzero(groups == 0)[1500]
    assert masklab.tvla(saved(rows, groups, plaintext=texts, ciphertext=outputs)).warnings == []
    outputs[odd, 3] ^= 1
    result = masklab.tvla(saved(rows, groups, plaintext=texts, ciphertext=outputs))
    assert result.verdict == "inconclusive" and f"and {odd}." in said(result)
    texts[2000:] ^= 0xFF
    assert "has 2 inputs" in said(masklab.tvla(saved(rows, groups, plaintext=texts)))


@pytest.mark.parametrize("fault", ["one blank", "a step", "stale", None])
def test_a_boards_statistics_file_keeps_its_doubts_through_a_resumed_capture(fault, tmp_path):
    rows, groups = bench()
    rows = FAULTS[fault][0](codes(rows)) if fault else codes(rows)
    info, options = Info("measured", settings={"traces": TRACES}), TvlaOptions.parse({})
    assessment, path = Assessment("", info, SAMPLES, TRACES, options), tmp_path / "sums.h5"
    for part in np.split(np.arange(TRACES), [1000, 3000]):
        for few in np.array_split(part, 20):
            assessment.update(Batch(rows[few], group=groups[few]))
        sums_file.save(assessment, path)
        assessment = sums_file.load(path, options)
    assert masklab.tvla(path).verdict == ("inconclusive" if fault else "none-detected")
