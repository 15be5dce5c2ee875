"""Simulating, blaming and attacking under a fitted model."""

from pathlib import Path

import numpy as np
import pytest

import masklab
from masklab import _native, compute
from masklab.flow.response import Unsmearing
from masklab.options import fitted_model
from support import own

FORMAT_1 = Path(__file__).with_name("format-1.toml")
#: It has a condition that differs between runs, and outlasts two tiles of the recorder.
BODY = """ldr r1, [r0]; movs r3, #30
1:  lsrs r1, #1; it cs; eorcs r2, r1; strb r2, [r0, #1]; subs r3, #1; bne 1b
    bx lr"""


def bits(target, **options):
    live = masklab.stream(target, **{"plan": "random", "traces": 70, "seed": 1} | options)
    return live.read().traces / _native.CODES_PER_BIT


@pytest.mark.parametrize("level", compute.host_simd_levels())
def test_samples_are_the_delayed_terms_through_the_pulse(level, monkeypatch):
    monkeypatch.setenv("MASKLAB_SIMD", level)
    target, model = own.assembly_target(BODY, [own.WORD]), fitted_model.read(FORMAT_1)
    sums = 0
    for name, span in model.weights.items():
        alone = bits(target, leakage="value", weights={"value": 0} | {name: 1}, noise=0)
        sums += np.array([np.convolve(row, span)[: len(row)] for row in alone])
    spread = np.kron(sums, np.eye(1, model.samples_per_cycle))
    expected = [np.convolve(row, model.pulse)[: len(row)] for row in spread]
    found = bits(target, leakage=FORMAT_1, noise=0)
    assert np.abs(found - expected).max() <= 0.501 / _native.CODES_PER_BIT
    starts = model.samples_per_cycle * np.arange(sums.shape[1] - 10)
    assert np.abs(Unsmearing.of(model).sums(found, starts) - sums[:, :-10]).max() < 0.1


def test_the_noise_has_the_models_deviation_and_correlations():
    target = own.assembly_target(BODY, [own.WORD])
    noisy, quiet = (bits(target, leakage=FORMAT_1, traces=2000, noise=n) for n in (None, 0))
    noise = noisy - quiet
    assert noise.std(axis=0) == pytest.approx(1.5, rel=0.08)
    correlations = [np.mean(noise[:, lag:] * noise[:, :-lag]) / 1.5**2 for lag in (1, 2, 3)]
    assert correlations == pytest.approx([0.5, 0.4, 0.32], abs=0.01)
    assert np.array_equal(noisy[:1], bits(target, leakage=FORMAT_1, traces=1))


def test_a_leak_is_blamed_on_its_own_line_although_it_shows_in_later_ones():
    body = (
        "ldr r1, [r0]\nldr r3, [sp]\nldr r2, [r0, #4]\nnop\nteq r1, r2\nnop\nnop\nnop\nnop\nbx lr"
    )
    target = own.assembly_target(body, [own.WORD | {"shares": 2}])
    Path("late.toml").write_text(FORMAT_1.read_text().replace("value = [1.0,", "value = [0, 1.0,"))
    masklab.capture(target, "a.h5", leakage="late.toml", traces=2000, fixed="00000000", seed=1)
    Path("late.toml").unlink()
    (finding,) = masklab.tvla("a.h5").findings
    assert (finding.line, finding.component, finding.approximate) == (10, "value", False)
    cut_short = masklab.stream(target, leakage=FORMAT_1, region="f", traces=100)
    assert "three cycles late" in "".join(masklab.tvla(cut_short).warnings)
    assert masklab.verify(target, leakage=FORMAT_1).findings[0].line == 10


@pytest.mark.parametrize(
    ("shares", "traces"), [(1, 200), pytest.param(2, 20_000, marks=pytest.mark.acceptance)]
)
def test_the_attack_under_the_shipped_model(shares, traces):
    setup = {"plan": "random", "region": "round1", "stop_early": True, "seed": 1}
    live = masklab.stream("pyjamask128", leakage="stm32f303", shares=shares, traces=traces, **setup)
    result = masklab.attack(live, seconds=1e4)
    print(f"\n{shares} shares: {result.traces:,} traces", end="")
    assert result.verified and live.info.settings["samples_per_cycle"] == 4


def test_a_config_names_a_model_from_its_own_folder():
    Path("lab").mkdir()
    Path("lab/board.toml").write_text(FORMAT_1.read_text())
    Path("lab/run.toml").write_text(
        'target = "and32"\nrng = "off"\ntraces = 300\nleakage = ["value", "board.toml"]'
    )
    plain, fitted = masklab.run("lab/run.toml", "out", seed=1).runs
    assert fitted.tvla.verdict == "leak" and fitted.tvla.t.shape[1] == 2 * plain.tvla.t.shape[1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 1", "", "'format' is missing"),
        ("format = 1", "format = 2", "Bad format"),
        ("value =", "vallue =", "Did you mean 'value'"),
        ("value = [", "value = [0, 0, 0, ", "at most 4"),
        ("pulse = [", "pulse = [0, 0, 0, 0, 0, 0, ", "pulse of 1 to 8"),
        ("correlation = 0.5", "correlation = 0.95", "No noise has"),
    ],
)
def test_a_bad_model_is_refused(old, new, cause):
    Path("bad.toml").write_text(FORMAT_1.read_text().replace(old, new))
    with pytest.raises(masklab.InputError, match=cause):
        masklab.stream("and32", traces=1, leakage="bad.toml")
