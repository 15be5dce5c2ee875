"""The chip behind the scope: which one it is, and how fast its generator runs."""

import io

import pytest
from rich.console import Console

import masklab
from masklab.toolchain.elf import Elf
from support import own
from support.standin_board import pll_of
from support.standin_captures import BOARD, PLAIN, connected

FAST = {"gadget": "tiled", "rng": "fast", "shares": 4}


@pytest.mark.parametrize(("chip_id", "name"), [(0x422, "303.*0x422"), (0x431, "ID 0x431")])
def test_another_chip_is_named_and_keeps_its_program(plug_in, chip_id, name):
    usb = plug_in(chip_id=chip_id, flash=bytearray(b"theirs"))
    with pytest.raises(masklab.BenchError, match=f"{name}.*STM32F405.*Nothing was erased"):
        connected(traces=1, **PLAIN)
    assert (usb.board.flash, usb.board.erasures, usb.board.bootloader) == (b"theirs", 0, None)


def test_a_sam4s_is_warned_of_before_its_erase_pin_rises(plug_in, monkeypatch):
    usb, screen, shown = plug_in(has_bootloader=False), io.StringIO(), []
    monkeypatch.setattr("masklab.progress.console", Console(file=screen))
    usb.on_pdic_high = lambda: shown.append(screen.getvalue())
    with pytest.raises(masklab.BenchError, match="not a SAM4S"):
        connected(traces=1, **PLAIN)
    assert "SAM4S" in shown[0]


def test_the_fast_rng_mode_needs_a_generator_that_keeps_up(plug_in):
    usb = plug_in()
    assert connected(traces=1, **BOARD | FAST).info.settings["rng"] == "fast"
    on_board = masklab.cycles("pyjamask128", bench="chipwhisperer", **FAST)
    assert on_board.cycles == masklab.cycles("pyjamask128", **FAST).cycles
    usb.board.rng_period = 8
    with pytest.raises(masklab.InputError, match="takes 8 cycles.*--rng polling"):
        connected(traces=1, **BOARD | FAST)
    with pytest.raises(masklab.InputError, match="takes 8 cycles.*--rng polling"):
        masklab.cycles("pyjamask128", bench="chipwhisperer", **FAST)


@pytest.mark.parametrize("clock", [4_000_000, 4_000_001, 7_372_800, 24_000_000])
def test_the_rngs_clock_is_near_its_limit_and_within_it(clock):
    image = own.image("image.elf", "-UEXTERNAL_HERTZ", f"-DEXTERNAL_HERTZ={clock}u")
    pll = pll_of(Elf(image.read_bytes()).flash)
    reference = clock / pll.input_divider
    oscillator = reference * pll.multiplier
    assert 1e6 <= reference <= 2e6 and 192e6 <= oscillator <= 432e6
    # The scope's clock may be 2% off.
    assert 46.5e6 < oscillator / pll.rng_divider <= 48e6 / 1.02
