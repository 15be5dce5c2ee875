"""The regions of a firmware that marks them.

It takes the same path for any data, so one emulated run serves every trace on both benches.
"""

from masklab.bench import protocol
from masklab.bench.emulated_board import EmulatedBoard
from masklab.bench.regions.base import Marker, RegionMap, Span
from masklab.options import BenchOptions
from masklab.targets.markers import name_regions
from masklab.toolchain.elf import Elf


def find_marked_regions(elf: Elf, options: BenchOptions, decrypt: bool = False) -> RegionMap:
    board = EmulatedBoard(elf, options)
    board.exchange(protocol.run_example(options.cipher, decrypt))
    writes = map(Marker._make, board.native.take_port_writes())
    markers = [marker for marker in writes if marker.address in elf.markers]
    regions = name_regions([elf.markers[marker.address] for marker in markers])
    return RegionMap(markers, {name: Span(*ends) for name, ends in regions.items()})
