"""The regions of a firmware that marks them.

It takes the same path for any data, so one emulated run serves every trace on both benches.
"""

from masklab.bench import protocol
from masklab.bench.emulated_board import EmulatedBoard
from masklab.bench.protocol import Request
from masklab.bench.regions.base import Marker, RegionMap, Span
from masklab.options import BenchOptions
from masklab.targets.markers import name_regions
from masklab.toolchain.elf import Elf

#: The run takes a fifth of a second at 128 shares, and a campaign needs it often for each step.
_latest: dict[tuple[bytes, str, Request], RegionMap] = {}
KEPT_MAPS = 16


def find_marked_regions(elf: Elf, options: BenchOptions, decrypt: bool = False) -> RegionMap:
    example = protocol.run_example(options.cipher, decrypt)
    settings = options.model_dump_json(include=set(BenchOptions.model_fields))
    key = elf.content, f"{settings} {options.message_bytes}", example
    if (found := _latest.get(key)) is None:
        if len(_latest) >= KEPT_MAPS:
            _latest.clear()
        found = _latest[key] = _run(elf, options, example)
    return found


def _run(elf: Elf, options: BenchOptions, example: Request) -> RegionMap:
    board = EmulatedBoard(elf, options)
    board.exchange(example)
    writes = map(Marker._make, board.native.take_port_writes())
    markers = [marker for marker in writes if marker.address in elf.markers]
    regions = name_regions([elf.markers[marker.address] for marker in markers])
    return RegionMap(markers, {name: Span(*ends) for name, ends in regions.items()})
