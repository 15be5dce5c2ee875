"""Where the regions of a firmware lie, and what they cost, from one emulated run.

The firmware takes the same path for any data, so one run serves every trace on both benches.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from masklab.bench import protocol
from masklab.bench.board import EmulatedBoard
from masklab.errors import InputError, nearest
from masklab.options import BenchOptions
from masklab.toolchain.elf import Elf

FIRST_CALL = "block1."


class Marker(NamedTuple):
    address: int
    trigger: bool
    cycles: int
    instructions: int
    random_words: int
    stack: int
    lowest_stack: int


class Span(NamedTuple):
    """In markers."""

    first: int
    last: int


@dataclass(frozen=True)
class Survey:
    markers: list[Marker]
    regions: dict[str, Span]

    def find(self, region: str) -> Span:
        start, dots, end = "".join(region.split()).partition("..")
        first, last = self._named(start), self._named(end if dots else start)
        if last.first < first.first or last.last <= first.first:
            raise InputError(f"The region '{region}' runs backwards. Write {end}..{start}.")
        return Span(first.first, last.last)

    def _named(self, name: str) -> Span:
        name = name if name in self.regions else name.lower()
        if name not in self.regions:
            raise InputError(f"There is no region '{name}'. {nearest(name, self.regions)}")
        return self.regions[name]

    def cycles(self, span: Span) -> int:
        return self.markers[span.last].cycles - self.markers[span.first].cycles

    def region_cycles(self) -> dict[str, int]:
        return {name: self.cycles(span) for name, span in self.regions.items()}

    def offsets(self, span: Span) -> list[int]:
        """The cycle at which each marker of the span lies within it."""
        return [self.cycles(Span(span.first, last)) for last in range(span.first, span.last + 1)]

    def regions_within(self, span: Span, offsets: list[int]) -> dict[str, tuple[int, int]]:
        """Each region's first sample and the one past its last, from each marker's sample."""
        return {
            name: (offsets[inner.first - span.first], offsets[inner.last - span.first])
            for name, inner in self.regions.items()
            if span.first <= inner.first and inner.last <= span.last
        }


def survey(elf: Elf, options: BenchOptions, decrypt: bool = False) -> Survey:
    board = EmulatedBoard(elf, options)
    board.exchange(protocol.run_example(options.cipher, decrypt))
    writes = map(Marker._make, board.native.take_port_writes())
    markers = [marker for marker in writes if marker.address in elf.markers]
    return Survey(markers, name_regions([elf.markers[marker.address] for marker in markers]))


def name_regions(labels: list[str]) -> dict[str, Span]:
    """Follows the labels of firmware/harness/region.h."""
    end = len(labels) - 1
    regions = {"all": Span(0, end)}
    counts: Counter[str] = Counter()
    call: list[str] = []
    opened: list[str] = []
    for index, label in enumerate(labels):
        for part in label.split() or [""]:
            name, is_call = part.lstrip("./"), part.startswith("/")
            depth = len(part) - len(part.lstrip("."))
            for closed in opened[depth:] + call * is_call:
                regions[closed] = Span(regions[closed].first, index)
            del opened[depth:]
            if name:
                name = ".".join([*(opened[:1] or call * (not is_call)), name])
                counts[name] += 1
                name = name.replace("#", str(counts[name]))
                regions[name] = Span(index, end)
                call, opened = ([name], []) if is_call else (call, [*opened, name])
    plain = {n.removeprefix(FIRST_CALL): s for n, s in regions.items() if n.startswith(FIRST_CALL)}
    return regions | plain
