import pytest

import masklab


@pytest.mark.parametrize("model", ["lite", "husky-plus"])
def test_a_sound_bench_passes(plug_in, model):
    plug_in(model)
    checks = {check.name: check for check in masklab.doctor()}
    assert {check.status for check in checks.values()} == {"ok"}
    assert "7 cycles" in checks["RNG"].detail


@pytest.mark.parametrize(
    ("scope", "board", "part", "remedy"),
    [
        ({"is_plugged_in": False}, {}, "USB", "udev"),
        ({"is_locked": False, "can_lock": False}, {}, "scope clock", "Plug the scope in again"),
        ({}, {"has_bootloader": False}, "serial line", "PDIC"),
        ({}, {"chip_id": 0x422}, "serial line", "303"),
        ({}, {"has_clock_jumper": False}, "board clock", "J3"),
        ({}, {"rng_fault": "seed"}, "RNG", "supply"),
        ({}, {"rng_fault": "stuck"}, "RNG", "supply"),
        ({"has_trigger_wire": False}, {}, "trigger", "TIO4"),
        ({"amplitude": 0, "noise": 0}, {}, "signal", "is flat"),
        ({"amplitude": 0}, {}, "signal", "only noise"),
        ({"amplitude": 1000}, {}, "signal", "clips"),
    ],
)
def test_each_fault_is_named_with_its_remedy(plug_in, scope, board, part, remedy):
    vars(plug_in(**board)).update(scope)
    first = next(check for check in masklab.doctor() if check.status != "ok")
    assert (first.name, first.status) == (part, "failed")
    assert remedy in first.detail


def test_a_missing_compiler_or_another_serial_number(plug_in, monkeypatch):
    plug_in()
    assert "serial number 42" in masklab.doctor(serial_number="42")[1].detail
    monkeypatch.setenv("PATH", "")
    assert "gcc-arm-none-eabi" in masklab.doctor()[0].detail
