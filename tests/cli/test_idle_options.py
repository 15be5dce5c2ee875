"""An option that changes nothing says so."""

import warnings

import pytest

import masklab
from support import command

DRY = {"traces": 10, "dry_run": True}


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"samples_per_cycle": 1}, "samples_per_cycle"),
        ({"clock": "8 MHz"}, "clock"),
        ({"serial_number": "5"}, "serial_number"),
        ({"rng": "fast", "rng_period": 65}, "rng_period"),
        ({"plan": "random", "fixed": "00" * 16}, "fixed"),
        ({"plan": "random", "vary": "both", "key": "00" * 16}, "key"),
        ({"plan": "fixed-vs-fixed", "vary": "key"}, "vary"),
        ({"bench": "chipwhisperer", "scope": "lite", "noise": 3}, "noise"),
    ],
)
def test_a_capture_warns(options, name):
    with pytest.warns(UserWarning, match=f"'{name}' has no effect"):
        masklab.capture("pyjamask128", **DRY, **options)


def test_options_that_work_draw_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        masklab.capture("and32", rng_period=9, noise=2, key="00" * 4, stop_early=True, **DRY)


def test_analyses_warn_too(random_file):
    with masklab.open_traces(random_file) as traces, pytest.warns(UserWarning) as caught:
        masklab.snr(traces, group_at="group")
    said = " ".join(str(warning.message) for warning in caught)
    assert "no effect on an attack" in said and "open already" in said


def test_the_command_prints_it_plainly():
    said = command("cycles", "and32", "--rng", "fast", "--rng-period", "65").stderr
    assert said.startswith("Warning: The option 'rng_period' has no effect") and ".py" not in said


def test_a_campaign_names_what_none_of_its_runs_uses():
    config = {"target": "and32", "cost": True, "rng_period": 65, "experiments": 3}
    assert masklab.run(config | {"rng": ["fast", "polling"]}).warnings == [
        "The option 'experiments' has no effect without cpa_traces."
    ]
