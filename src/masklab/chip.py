"""The emulated chip, as the emulator describes it."""

from typing import NamedTuple

from masklab import _native


class Extent(NamedTuple):
    base: int
    size: int


class Chip(NamedTuple):
    name: str
    flash: Extent
    #: The main bank comes first.
    ram: list[Extent]
    #: From here up lie the peripherals, and from `system` up the core's own registers.
    first_peripheral: int
    system: int
    #: The writes by which start-up code readies the chip: addresses and words.
    start_up: list[tuple[int, int]]


def _described() -> Chip:
    facts = _native.describe_chip()
    flash, ram = Extent(*facts.pop("flash")), [Extent(*bank) for bank in facts.pop("ram")]
    return Chip(flash=flash, ram=ram, **facts)


CHIP = _described()
