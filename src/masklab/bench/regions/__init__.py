"""Finds the regions of a firmware, by running it once on the emulator."""

from masklab.bench.entries.base import Entry
from masklab.bench.regions.base import Marker, RegionMap, Span
from masklab.bench.regions.by_markers import find_marked_regions
from masklab.bench.regions.by_symbols import SymbolRegionMap, find_symbol_regions

__all__ = [
    "Marker",
    "RegionMap",
    "Span",
    "SymbolRegionMap",
    "find_marked_regions",
    "find_regions",
    "find_symbol_regions",
]


def find_regions(entry: Entry, decrypt: bool) -> RegionMap:
    if entry.options.resolved_target.has_markers:
        return find_marked_regions(entry.elf, entry.options, decrypt)
    return find_symbol_regions(entry)
