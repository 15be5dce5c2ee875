"""Writes a firmware to the board through ST's serial bootloader, if the chip is the right one."""

import io
from contextlib import redirect_stdout
from pathlib import Path

from masklab import progress
from masklab.bench.hardware import package
from masklab.bench.hardware.scope import Scope
from masklab.chip import Chip
from masklab.errors import BenchError

BAUDS = (115_200, 38_400)


def flash(scope: Scope, intel_hex: Path, chip: Chip) -> None:
    """It leaves the serial line at a baud rate of the programmer's choice."""
    name = chip.name.upper()
    # No chip can be asked what it is before PDIC has started its bootloader.
    progress.console.print(
        f"Flashing {intel_hex.name} to the {name}. This raises PDIC, which would erase a "
        "SAM4S target."
    )
    for baud in BAUDS:
        try:
            with redirect_stdout(io.StringIO()):
                found = _flash_if_expected(scope, intel_hex, chip, baud)
        except Exception as error:  # the programmer's errors share no type
            cause = str(error).splitlines()[0] if str(error) else type(error).__name__
            continue
        if found != chip.id:
            raise BenchError(
                f"The board's chip is {_describe(found)}, and this firmware is for an {name} "
                f"(ID {chip.id:#x}). Nothing was erased. Use a target with that chip, or "
                "set chip in an image's target file."
            )
        return
    raise BenchError(
        f"Cannot flash the board: {cause}. Check the 20-pin cable and the board's power, and that "
        f"the target is an {name} and not a SAM4S or an XMEGA. A rev-02 target needs a wire "
        "from H1 to PDIC; bridging the shunt at J16 may help."
    )


def _flash_if_expected(scope: Scope, intel_hex: Path, chip: Chip, baud: int) -> int:
    """Returns the chip's ID. The package's `program_target` would erase any chip that answers."""
    programmer = package.load().programmers.STM32FProgrammer(baud=baud)
    programmer.scope = scope.device
    programmer.open()
    programmer.find()
    found = int(programmer.stm32prog().cmdGetID())
    if found == chip.id:
        programmer.erase()
        programmer.program(str(intel_hex), memtype="flash", verify=True)
    programmer.close()
    return found


def _describe(bootloader_id: int) -> str:
    for known in package.load().programmers.supported_stm32f:
        if known.signature == bootloader_id:
            return f"an {known.name} (ID {bootloader_id:#x})"
    return f"an STM32 with the ID {bootloader_id:#x}"
