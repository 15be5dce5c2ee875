"""The ways into a firmware on the emulator: our harness, a function call, or a serial line."""

from masklab.bench.entries.base import Entry
from masklab.bench.entries.call import CallEntry
from masklab.bench.entries.harness import HarnessEntry
from masklab.bench.entries.image import ImageEntry
from masklab.options import BenchOptions
from masklab.toolchain.elf import Elf

__all__ = ["HarnessEntry", "ImageEntry", "make_entry"]


def make_entry(elf: Elf, options: BenchOptions, decrypt: bool = False) -> Entry:
    if options.layout is None or options.layout.is_linked:
        return HarnessEntry(elf, options, decrypt)
    return (CallEntry if options.layout.call else ImageEntry)(elf, options)
