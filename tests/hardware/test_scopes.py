"""Where the scopes differ from what their settings suggest."""

import itertools

import numpy as np
import pytest

import masklab
from masklab.bench.hardware import calibration, models, package
from masklab.errors import DataWarning
from support.standin_captures import PLAIN, assert_rows_match_their_inputs, connected

RANDOM = PLAIN | {"plan": "random"}


@pytest.mark.parametrize("model", ["lite", "pro"])
def test_a_short_last_window_is_whole(plug_in, shorten_windows, model):
    plug_in(model)
    shorten_windows(model, 3000)
    options = RANDOM | {"region": "round1..round2"}
    live = connected(traces=8, **options)
    batch, last = live.read(), live.info.windows[-1]
    assert last and not live.info.retries
    with masklab.stream("pyjamask128", traces=8, **options | {"bench": "emulator"}) as emulated:
        wanted = emulated.read().traces[:, last // 4 :]
    assert np.corrcoef(-batch.traces[:, last::4].ravel(), wanted.ravel())[0, 1] > 0.9


@pytest.mark.parametrize(("model", "samples_per_cycle"), [("lite", 1), ("pro", 4)])
def test_short_segments_are_padded_so_that_they_can_be_read(plug_in, model, samples_per_cycle):
    plug_in(model)
    options = RANDOM | {"samples_per_cycle": samples_per_cycle, "region": "round1.and2"}
    live = connected(traces=100, stop_early=True, **options)
    assert live.samples < {"lite": 240, "pro": 990}[model]
    assert 90 < live.info.scope["segments"] < 100
    assert_rows_match_their_inputs(live.read(), options)


@pytest.mark.parametrize(("model", "most"), [("lite", 24_400), ("pro", 98_134)])
def test_every_length_of_segment_fills_the_packages_read(model, most):
    for samples in range(1, most // 2, 7):
        stride = models.MODELS[model].segment_samples(samples, most)
        whole, rest = divmod(most + 39, stride + 3)
        stored = whole * stride + min(rest, stride)
        assert stride >= samples and stored // 12 * 12 >= most - 256


@pytest.mark.parametrize(
    ("needed", "found"), [(47, None), (48, 48), (50, 50), (52, 52), (53, None)]
)
def test_the_triggers_that_end_a_capture_are_sought_near_the_expected_count(needed, found):
    def attempt(triggers):
        return np.full(1, triggers) if triggers >= needed else None

    assert calibration._fewest_triggers(attempt, 50, 48, 52) == (found and (found, [found]))


def test_a_stray_missed_trigger_does_not_raise_that_count():
    """With a trigger to spare, a missed one would shift traces against their inputs."""
    for stray in range(4):
        calls = itertools.count()

        def attempt(triggers, calls=calls, stray=stray):
            return np.zeros(1) if next(calls) != stray and triggers >= 49 else None

        assert calibration._fewest_triggers(attempt, 50, 48, 52)[0] == 49


def test_another_programs_design_is_replaced_but_not_by_a_dry_run(plug_in):
    usb = plug_in()
    usb.bitstream = "foreign"
    masklab.capture("pyjamask128", traces=1, dry_run=True, **PLAIN)
    assert usb.bitstream == "foreign"
    assert_rows_match_their_inputs(connected(traces=10, **RANDOM).read(), RANDOM)


def test_a_husky_that_last_ran_fast_gives_aligned_traces(plug_in):
    usb, cw = plug_in("husky"), package.load()
    earlier = cw.scope(scope_type=cw.scopes.OpenADC)
    earlier.default_setup(verbose=False)
    earlier.clock.adc_mul = 24
    earlier.dis()
    assert usb.clock * usb.samples_per_cycle > 150e6
    assert_rows_match_their_inputs(connected(traces=10, **RANDOM).read(), RANDOM)


def test_outdated_firmware_is_warned_of_and_refused_if_it_would_lose_bytes(plug_in):
    usb = plug_in()
    usb.firmware = "0.30.0"
    with pytest.warns(DataWarning, match="0.30.0 is outdated.*upgrade_firmware") as warned:
        assert masklab.doctor()[-1].status == "ok"
    assert len(warned) == 1
    usb.firmware = "0.11.0"
    with pytest.raises(masklab.BenchError, match="would lose bytes.*upgrade_firmware"):
        connected(traces=100, **PLAIN)


def test_a_husky_makes_no_clock_under_five_megahertz(plug_in):
    usb, options = plug_in("husky"), PLAIN | {"clock": "4.5 MHz", "traces": 1}
    with pytest.raises(masklab.InputError, match="under 5 MHz.*Raise --clock"):
        connected(**options)
    usb.is_plugged_in = False
    with pytest.raises(masklab.InputError, match="under 5 MHz"):
        masklab.capture("pyjamask128", dry_run=True, scope="husky-plus", **options)
    assert masklab.capture("pyjamask128", dry_run=True, scope="lite", **options).windows == 1
