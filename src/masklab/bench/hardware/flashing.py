"""Writes a firmware to the board through ST's serial bootloader, if the chip is the right one."""

import io
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

from masklab import progress
from masklab.bench.hardware import package
from masklab.bench.hardware.scope import Scope
from masklab.errors import BenchError

BAUDS = (115_200, 38_400)


class ExpectedChip(NamedTuple):
    name: str
    #: What its bootloader answers to Get ID.
    bootloader_id: int


STM32F405 = ExpectedChip("STM32F405", 0x413)


def flash(scope: Scope, intel_hex: Path, chip: ExpectedChip) -> None:
    """It leaves the serial line at a baud rate of the programmer's choice."""
    # No chip can be asked what it is before PDIC has started its bootloader.
    progress.console.print(
        f"Flashing {intel_hex.name} to the {chip.name}. This raises PDIC, which would erase a "
        "SAM4S target."
    )
    for baud in BAUDS:
        try:
            with redirect_stdout(io.StringIO()):
                found = _flash_if_expected(scope, intel_hex, chip, baud)
        except Exception as error:  # the programmer's errors share no type
            cause = str(error).splitlines()[0] if str(error) else type(error).__name__
            continue
        if found != chip.bootloader_id:
            raise BenchError(
                f"The board's chip is {_describe(found)}, and this firmware is for an {chip.name} "
                f"(ID {chip.bootloader_id:#x}). Nothing was erased. Use a target with that chip."
            )
        return
    raise BenchError(
        f"Cannot flash the board: {cause}. Check the 20-pin cable and the board's power, and that "
        f"the target is an {chip.name} and not a SAM4S or an XMEGA. A rev-02 target needs a wire "
        "from H1 to PDIC; bridging the shunt at J16 may help."
    )


def _flash_if_expected(scope: Scope, intel_hex: Path, chip: ExpectedChip, baud: int) -> int:
    """Returns the chip's ID. The package's `program_target` would erase any chip that answers."""
    programmer = package.load().programmers.STM32FProgrammer(baud=baud)
    programmer.scope = scope.device
    programmer.open()
    programmer.find()
    found = int(programmer.stm32prog().cmdGetID())
    if found == chip.bootloader_id:
        programmer.erase()
        programmer.program(str(intel_hex), memtype="flash", verify=True)
    programmer.close()
    return found


def _describe(bootloader_id: int) -> str:
    for known in package.load().programmers.supported_stm32f:
        if known.signature == bootloader_id:
            return f"an {known.name} (ID {bootloader_id:#x})"
    return f"an STM32 with the ID {bootloader_id:#x}"
