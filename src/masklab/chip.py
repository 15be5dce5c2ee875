"""The emulated chips, as the emulator describes them."""

from typing import Any, NamedTuple

from masklab import _native


class Extent(NamedTuple):
    base: int
    size: int


class Chip(NamedTuple):
    name: str
    #: What its bootloader answers when asked for its ID.
    id: int
    flash: Extent
    #: The main bank comes first.
    ram: list[Extent]
    #: From here up lie the core's own registers.
    system: int
    #: The writes by which start-up code readies the chip: addresses and words.
    start_up: list[tuple[int, int]]


def _described(facts: dict[str, Any]) -> Chip:
    flash, ram = Extent(*facts.pop("flash")), [Extent(*bank) for bank in facts.pop("ram")]
    return Chip(flash=flash, ram=ram, **facts)


CHIPS = {chip.name: chip for chip in map(_described, _native.describe_chips())}
#: Our own firmware is for this one. No other has more flash or RAM, or has them elsewhere.
CHIP = next(iter(CHIPS.values()))
