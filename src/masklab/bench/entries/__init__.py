"""The ways into a firmware on the emulator: our harness, a function call, or a serial line."""

from masklab.bench import planting
from masklab.bench.entries.base import Entry
from masklab.bench.entries.booted_image import ImageEntry
from masklab.bench.entries.call import CallEntry
from masklab.bench.entries.harness import HarnessEntry
from masklab.bench.entries.host_shared_harness import HostSharedEntry
from masklab.bench.entries.planting_harness import PlantingEntry, StatePlantingEntry
from masklab.options import BenchOptions
from masklab.targets import Access
from masklab.toolchain.elf import Elf

__all__ = ["HarnessEntry", "ImageEntry", "make_entry"]


def make_entry(elf: Elf, options: BenchOptions, decrypt: bool = False) -> Entry:
    match options.resolved_target.access:
        case Access.HARNESS if options.resolved_target.is_shared_by_host:
            return HostSharedEntry(elf, options)
        case Access.HARNESS if planting.replaces_state(options):
            return StatePlantingEntry(elf, options, decrypt)
        case Access.HARNESS if options.plants_shares:
            return PlantingEntry(elf, options, decrypt)
        case Access.HARNESS:
            return HarnessEntry(elf, options, decrypt)
        case Access.CALL:
            return CallEntry(elf, options)
        case Access.SERIAL:
            return ImageEntry(elf, options)
