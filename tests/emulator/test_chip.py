"""The firmware describes the real chip by itself, so that it can be held against the emulator's."""

import re

from masklab.chip import CHIP
from masklab.files import packaged

BOARD = packaged("firmware") / "board"


def test_the_linker_script_stays_within_the_emulated_memory():
    found = re.findall(r"ORIGIN = (\w+), LENGTH = (\d+)K", (BOARD / "stm32f4.ld").read_text())
    flash, ram = ((int(origin, 16), int(length) << 10) for origin, length in found)
    assert flash == CHIP.flash
    assert ram[0] == CHIP.ram[0].base and ram[1] <= CHIP.ram[0].size


def test_start_up_writes_only_registers_that_the_firmware_knows():
    headers = (BOARD / "registers.h").read_text() + (BOARD.parent / "own" / "fpu.h").read_text()
    known = {int(a, 16) for a in re.findall(r"0x\w{8}\b", headers)}
    assert len(CHIP.start_up) > 5 and {address for address, _ in CHIP.start_up} <= known
