"""Where the regions of a firmware lie in one run, and what they cost."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from masklab.errors import InputError, nearest


class Marker(NamedTuple):
    address: int
    trigger: bool
    cycles: int
    instructions: int
    random_words: int
    stack: int
    lowest_stack: int


class Span(NamedTuple):
    """A part of a run, by the indices of its first and its last marker."""

    first: int
    last: int


@dataclass(frozen=True)
class RegionMap:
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
        step = re.fullmatch(r"step(\d{1,9})", name)
        if name not in self.regions and step and 0 < int(step[1]) < len(self.markers):
            return Span(int(step[1]) - 1, int(step[1]))
        if name not in self.regions:
            raise InputError(f"There is no region '{name}'. {nearest(name, self.regions)}")
        return self.regions[name]

    def distinct_steps(self, span: Span) -> list[str]:
        """The stretches from one marker to the next, but for those that repeat an earlier one.

        Each goes by the name of a region if it is one, and otherwise by its number.
        """
        names: dict[Span, str] = {}
        for name, region in self.regions.items():
            if region not in names or name.startswith(f"{names[region]}."):
                names[region] = name
        steps: dict[tuple[tuple[int, int], int], str] = {}
        for step in (Span(first, first + 1) for first in range(*span)):
            code = self.markers[step.first].address, self.markers[step.last].address
            steps.setdefault((code, self.cycles(step)), names.get(step, f"step{step.last}"))
        return list(steps.values())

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
