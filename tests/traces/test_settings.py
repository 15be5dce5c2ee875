"""A file's settings as typed fields."""

from dataclasses import fields

import pytest

import masklab
from masklab.options import CaptureOptions
from masklab.traces.base import Info
from masklab.traces.settings import CaptureSettings


def test_each_field_is_an_option_or_is_added_after_the_capture():
    added = {item.name for item in fields(CaptureSettings)} - CaptureOptions.model_fields.keys()
    assert added == {
        "profiled_round",
        "crop",
        "align_window",
        "clean",
        "sample_step",
        "filtered",
        "renumbered",
    }


def test_the_fields_say_what_the_stored_settings_say(leaky_file):
    with masklab.open_traces(leaky_file, traces_at="traces[3:9]") as traces:
        settings = traces.info._capture
    assert (settings.target.name, settings.shares, settings.gadget) == ("pyjamask128", 1, "v1")
    assert (settings.planned_traces, settings.first_sample) == (1000, 3)
    assert not (settings.has_own_code or settings.key_varies or settings.is_control)


def test_another_tools_file_has_none():
    settings = Info()._capture
    assert settings == CaptureSettings()
    assert not (settings.has_own_code or settings.key_varies or settings.is_control)


def test_a_damaged_setting_stops_only_the_work_that_needs_it():
    settings = Info(settings={"target": "gone.toml", "layout": {"call": 5}, "noise": "x"})._capture
    assert settings.is_users_firmware
    with pytest.raises(masklab.InputError):
        _ = settings.target.cipher
