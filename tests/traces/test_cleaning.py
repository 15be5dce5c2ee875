"""Each step undoes the fault that it is for, and results still name the file's own samples."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import masklab
from support import command, foreign, json_command
from support.foreign import key_of

PERIOD = 8.37


def pulses(arrays, times, noise=0.3):
    """Each sample of the arrays becomes a cycle's pulse. `times` is traces x samples, in cycles."""
    heights = (
        arrays["traces"] + 18 + 6 * np.random.default_rng(9).normal(size=arrays["traces"].shape[1])
    )
    cycles = times.astype(int).clip(0, heights.shape[1] - 1)
    shape = np.exp(-(((times % 1 - 0.35) / 0.17) ** 2))
    noise = noise * np.random.default_rng(8).normal(size=times.shape)
    return arrays | {"traces": np.take_along_axis(heights, cycles, 1) * shape + noise}


def steady(count=300):
    return np.tile(np.arange(1000) / PERIOD, (count, 1))


def known_columns(arrays, **options):
    result = masklab.cpa(foreign.without(arrays, "ciphertext"), model="aes-sbox", **options)
    return [column for column in result.columns if column.rank == 1 and column.guess is not None]


def at_their_pulses(columns, tolerance):
    places = [(foreign.FIRST + foreign.STEP * each.column + 0.35) * PERIOD for each in columns]
    return np.allclose([each.sample for each in columns], places, atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    ("step", "frequency"),
    [
        ("lowpass 0.2", 0.4),
        ("highpass 0.02", 0.002),
        ("bandstop 0.25 0.35", 0.3),
        ("bandpass 0.02 1/5", 0.4),
        ("resample 1/3", 0.4),
    ],
)
def test_filters_remove_a_hum_and_move_nothing(step, frequency):
    arrays = pulses(foreign.aes(count=300), steady())
    phases = np.random.default_rng(0).random((300, 1))
    arrays["traces"] += 30 * np.sin(2 * np.pi * (frequency * np.arange(1000) + phases))
    assert len(known_columns(arrays)) < 3
    columns = known_columns(arrays, clean=["crop 20:", step])
    assert len(columns) == 16 and at_their_pulses(columns, 2.5)


@pytest.mark.parametrize("step", ["cycles", "cycles 8.3"])
def test_a_recovered_clock_gives_one_sample_a_cycle(step):
    rng = np.random.default_rng(0)
    wander = ndimage.gaussian_filter1d(rng.normal(0, 0.3, (300, 1000)), 150, axis=1) + 1
    arrays = pulses(foreign.aes(count=300), np.cumsum(wander / PERIOD, axis=1))
    assert len(known_columns(arrays)) < 12
    columns = known_columns(arrays, clean=step)
    assert len(columns) == 16 and at_their_pulses(columns, PERIOD / 2)
    assert np.median([abs(each.correlation) for each in columns]) > 0.65
    with pytest.raises(masklab.InputError, match="No clock shows"):
        masklab.open_traces(rng.normal(size=(50, 1000)), clean="cycles")


def test_alignment_to_the_mean_is_finer_than_a_sample():
    delays = np.random.default_rng(0).uniform(-3, 3, (300, 1))
    delays[0] = 0
    clean, late = (pulses(foreign.aes(count=300), steady() + each, 0.05) for each in (0, delays))
    errors = [
        (masklab.open_traces(late, **options).read().traces - clean["traces"])[:, 50:-50].std()
        for options in ({"clean": "align"}, {"align": True})
    ]
    assert errors[0] < 0.4 * errors[1]
    columns = known_columns(late, clean="align 100:400 40")
    assert len(columns) == 16 and at_their_pulses(columns, 2.5)


def test_elastic_alignment_undoes_random_waits():
    rng = np.random.default_rng(0)
    arrays = pulses(foreign.aes(count=300), steady())
    for row in arrays["traces"][1:]:
        places = np.repeat(rng.integers(0, 600, 8), rng.integers(0, 15, 8))
        row[:] = np.insert(row, places, 0)[:1000]
    assert len(known_columns(arrays, clean="align")) < 12
    columns = known_columns(arrays, clean="elastic 120")
    assert len(columns) == 16 and at_their_pulses(columns, 2.5)


@pytest.mark.parametrize("step", ["align", "crop 0:3000; elastic 700"])
def test_measured_traces_with_jitter(step, public):
    path = public / "chipwhisperer" / "jittertime.cwp"
    assert not masklab.cpa(path).verified and masklab.cpa(path, clean=step).verified


def test_measured_traces_with_their_clock_recovered(public):
    result = masklab.cpa(public / "chipwhisperer" / "Tutorial_B5.cwp", clean="cycles")
    assert result.verified and abs(float(result.as_dict()["steps"][0].split()[1]) - 4) < 0.01


def test_outliers_are_dropped_and_named():
    arrays = foreign.aes(count=1500)
    traces = arrays["traces"]
    traces[3, 50], traces[700], traces[701, 2], traces[1499] = 500, 0, np.nan, traces[1499] * 5
    kept = masklab.open_traces(arrays, clean="outliers")
    assert np.array_equal(kept.read(2, 1400).key, arrays["key"][:1398])
    assert np.array_equal(kept.read().traces, np.delete(traces, [3, 700, 701, 1499], axis=0))
    assert (
        "4 of 1,500 traces are outliers, and were left out: 3, 700, 701, 1499." in kept.warnings()
    )


def test_dropping_outliers_of_one_group_is_no_pass():
    rng = np.random.default_rng(0)
    traces, group = rng.normal(size=(6000, 40)), rng.integers(0, 2, 6000)
    assert masklab.tvla(traces, group=group, clean="outliers").verdict == "none-detected"
    traces[np.flatnonzero(group)[::60], 7] += 50
    result = masklab.tvla(traces, group=group, clean="outliers")
    assert result.verdict == "inconclusive" and "may be the leak" in result.tests[0].reason


def test_a_filter_does_not_hide_clipping():
    rng = np.random.default_rng(0)
    traces, group = (
        rng.normal(0, 600, (3000, 60)).clip(-128, 127).astype(np.int8),
        np.arange(3000) % 2,
    )
    result = masklab.tvla(traces, group=group, clean="lowpass 0.2")
    assert result.verdict == "inconclusive" and "clipped" in result.tests[0].reason


@pytest.mark.parametrize(
    "options",
    [
        {"region": "round1.and2"},
        {"clean": "crop 7:; crop 20:150"},
        {"clean": "crop 3:; resample 2; crop round1.and2"},
    ],
)
def test_samples_regions_and_lines_stay_true(options, leaky_file):
    whole, part = masklab.tvla(leaky_file), masklab.tvla(leaky_file, **options)
    peak = part.tests[0]
    assert peak.sample == part.sample_numbers[np.nanargmax(np.abs(part.t[0]))]
    alone = masklab.tvla(leaky_file, samples=(peak.sample, peak.sample + 1))
    assert abs(whole.t[0, peak.sample]) == pytest.approx(alone.tests[0].max_t)
    assert alone.tests[0].max_t > 0.5 * peak.max_t
    assert part.findings[0].region == whole.info.region_at(peak.sample)
    assert part.findings[0].line == alone.findings[0].line
    assert masklab.figures(part)["t"].axes[0].get_xlim()[0] == pytest.approx(
        part.sample_numbers[0], abs=0.5
    )


def test_points_are_numbered_as_in_the_file(leaky_file):
    whole, part = (
        masklab.tvla(leaky_file, points="30,45", **each) for each in ({}, {"samples": "25:"})
    )
    assert (part.tests[1].label, part.tests[1].max_t) == ("points 30,45", whole.tests[1].max_t)


def test_a_users_function_on_the_command_line_and_in_a_config(leaky_file):
    Path("study").mkdir()
    Path("study/steps.py").write_text("def flipped(traces):\n    return -traces\n")
    steps = "study/steps.py:flipped; lowpass 0.4"
    assert json_command("tvla", leaky_file, "--clean", steps)["steps"] == steps.split("; ")
    Path("study/run.toml").write_text(
        'target = "and32"\nshares = 1\ntraces = 600\nseed = 1\nclean = ["steps.py:flipped", "crop 2:"]\n'
    )
    command("run", "study/run.toml", "--out", "out")
    assert (
        "cleaned by these steps: study/steps.py:flipped; crop 2:."
        in Path("out/report.html").read_text()
    )


def test_a_step_that_wipes_out_the_signal_fails_the_control():
    def noise(traces):
        return np.random.default_rng(abs(int(traces.sum()))).normal(size=traces.shape)

    report = masklab.run({"target": "and32", "traces": 2000, "seed": 1}, clean=[noise])
    assert not report.controls[0].passed and report.verdict == "inconclusive"


def test_a_converted_file_keeps_its_steps_and_its_lines(leaky_file):
    masklab.convert(leaky_file, "half.h5", clean="crop 10:; resample 1/2")
    stored, lazy = masklab.tvla("half.h5"), masklab.tvla(leaky_file, clean="crop 10:; resample 1/2")
    assert stored.as_dict()["steps"] == ["crop 10:", "resample 1/2"]
    assert 10 + 2 * stored.tests[0].sample == lazy.tests[0].sample
    assert stored.findings[0].line == lazy.findings[0].line and stored.findings[0].approximate


def test_memory_does_not_grow_with_the_traces(monkeypatch):
    monkeypatch.setattr("masklab.traces.base.MAX_BATCH_TRACES", 200)

    def peak(count):
        np.save(
            "traces.npy", pulses(foreign.aes(count=count), steady(count))["traces"].astype("f4")
        )
        tracemalloc.start()
        with masklab.open_traces("traces.npy", clean="outliers; lowpass 0.3; cycles") as traces:
            assert sum(len(batch.traces) for batch in traces.batches()) > 0.98 * count
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(400)
    assert peak(2400)[0] < 1.1 * peak(400)[0]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("lowpas 0.1", "Did you mean 'lowpass'"),
        ("lowpass", "Write: lowpass FREQUENCY"),
        ("lowpass 5e6", "part of the sample rate"),
        ("bandpass 0.3 0.1", "lower frequency first"),
        ("crop 100:200", "has the samples 0:120"),
        ("crop round1", "no regions"),
        (lambda traces: traces.mean(), "a row of real numbers for each"),
    ],
)
def test_a_bad_step_is_named(step, cause):
    arrays = foreign.aes()
    with pytest.raises(masklab.InputError, match=cause):
        masklab.cpa(arrays, clean=step)
    assert masklab.cpa(arrays, clean=lambda traces: traces[:, ::-1][:, 50:]).key == key_of(arrays)
