"""The regions of a user's firmware, which has no markers: its functions and labels, as they run."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from masklab.bench.emulated_board import located_faults
from masklab.bench.entries.base import Await, Entry, Window
from masklab.bench.regions.base import Marker, RegionMap, Span
from masklab.errors import InputError
from masklab.toolchain.elf import Symbol

#: What gets a name: visits to one address, visits in all, and symbols at one address.
NAMED_VISITS, MOST_VISITS, MOST_ALIASES = 64, 4096, 4


class Counts(NamedTuple):
    cycles: int
    instructions: int
    random_words: int
    stack: int


class Visit(NamedTuple):
    address: int
    #: By a call, and not by a jump or by running on.
    is_called: bool
    entered: Counts
    returned: Counts | None
    #: The cycles until the next symbol or return.
    stretch: int


class Bound(NamedTuple):
    """An arrival at an address, or else the return from it."""

    counts: Counts
    address: int
    is_return: bool = False
    #: For a return, the marker of the arrival that it ends.
    arrival: int = 0


@dataclass(frozen=True)
class SymbolRegionMap(RegionMap):
    whole: Window
    bounds: list[Bound]
    #: The regions that are no functions.
    labels: frozenset[str]
    #: The cycles of each label, and of visits with no name of their own, as in `step#65-640`.
    other_cycles: dict[str, int]

    def region_cycles(self) -> dict[str, int]:
        return super().region_cycles() | self.other_cycles

    def _named(self, name: str) -> Span:
        symbol, _, number = name.partition("#")
        for unnamed in self.other_cycles:
            visits = re.fullmatch(rf"{re.escape(symbol)}#(\d+)-(\d+)", unnamed)
            if visits and name not in self.regions and re.fullmatch(r"(\d+(-\d+)?)?", number):
                raise InputError(
                    f"There is no region '{name}': '{symbol}' runs {int(visits[2]):,} times, and "
                    f"only the first {int(visits[1]) - 1} have names. Choose one of those, or a "
                    "region around them all."
                )
        return super()._named(name)

    def find(self, region: str) -> Span:
        span = super().find(region)
        if not self.cycles(span):
            raise InputError(f"No instruction runs in the region '{region}'. Choose a longer one.")
        _, dots, end = "".join(region.split()).partition("..")
        if dots and end in self.labels and (label := self.regions[end].first) > span.first:
            return Span(span.first, label)
        return span

    def _arrivals(self, after: int, at: int) -> Await:
        address = self.bounds[at].address
        between = self.bounds[after + 1 : at + 1]
        return Await(
            "visit", address, sum(b.address == address and not b.is_return for b in between)
        )

    def window(self, span: Span) -> Window:
        """By events and not by cycles, so that it holds for a run that takes another path."""
        before = self.whole.before + ([self._arrivals(0, span.first)] if span.first else [])
        if span.last == len(self.bounds) - 1:
            return Window(before, self.whole.during)
        last = self.bounds[span.last]
        if not last.is_return:
            return Window(before, [self._arrivals(span.first, span.last)])
        enter, leave = Await("enter"), Await("return")
        if last.arrival < span.first:  # it starts within the function whose return ends it
            entering = [self._arrivals(0, last.arrival), enter]
            inside = self._arrivals(last.arrival, span.first)
            return Window([*self.whole.before, *entering, inside], [leave])
        during = [self._arrivals(span.first, last.arrival)] if last.arrival > span.first else []
        return Window(before, [*during, enter, leave])


def find_symbol_regions(entry: Entry) -> SymbolRegionMap:
    elf, example = entry.elf, entry.options.cipher.example(False)
    batch = entry.batch(entry.options, entry.whole)
    entry.run(batch, 0, example)  # far the quicker way to find an endless loop
    symbols = defaultdict[int, list[Symbol]](list)
    for symbol in elf.all_symbols:
        if symbol.is_code and len(symbols[symbol.address]) < MOST_ALIASES:
            symbols[symbol.address].append(symbol)
    with located_faults(elf):
        ends, lowest_stack, listed, unlisted = batch.tour(
            entry.inputs(0, example).tobytes(), list(symbols), NAMED_VISITS, MOST_VISITS
        )
    start, end = map(Counts._make, ends) if ends else (None, None)
    if start is None or end is None or start.cycles == end.cycles:
        raise InputError(f"{elf.name} runs nothing under its trigger. Raise it sooner.")
    visits = [
        Visit(
            address, is_called, Counts._make(entered), returned and Counts._make(returned), cycles
        )
        for address, is_called, entered, returned, cycles in listed
    ]
    bounds, arrivals, returns = _bounds(start, end, visits, symbols)
    called = {visit.address for visit in visits if visit.is_called}

    def is_function(symbol: Symbol, is_called: bool) -> bool:
        """Assembly may give a function no type, but it is still called."""
        return symbol.is_function or (is_called and len(symbols[symbol.address]) == 1)

    last, other_cycles = len(bounds) - 1, dict[str, int]()
    regions, seen = {"all": Span(0, last)}, Counter[int]()
    for number, visit in enumerate(visits):
        seen[visit.address] += 1
        for symbol in symbols[visit.address]:
            name = symbol.name
            if seen[visit.address] > 1:
                name += f"#{seen[visit.address]}"
            if name in regions:  # a static function of another file has that name too
                name = f"{symbol.name}@{visit.address:x}{name.removeprefix(symbol.name)}"
            if is_function(symbol, visit.is_called):
                regions[name] = Span(arrivals[number], returns.get(number, last))
            else:
                regions[name] = Span(arrivals[number], arrivals[number] + 1)
                other_cycles[name] = visit.stretch
    labels = frozenset(other_cycles)
    for address, count, to_return, stretches in unlisted:
        for symbol in symbols[address]:
            name = f"{symbol.name}#{seen[address] + 1}-{seen[address] + count}"
            other_cycles[name] = to_return if is_function(symbol, address in called) else stretches
    markers = [Marker(bound.address, True, *bound.counts, lowest_stack) for bound in bounds]
    return SymbolRegionMap(markers, regions, entry.whole, bounds, labels, other_cycles)


def _bounds(
    start: Counts, end: Counts, visits: list[Visit], symbols: dict[int, list[Symbol]]
) -> tuple[list[Bound], dict[int, int], dict[int, int]]:
    """In the order of time; and for each visit, the index of its arrival and of its return."""
    events = [(visit.entered, True, number) for number, visit in enumerate(visits)]
    for number, visit in enumerate(visits):
        is_function = visit.is_called or any(each.is_function for each in symbols[visit.address])
        if visit.returned and is_function:
            events.append((visit.returned, False, number))
    bounds, arrivals, returns = [Bound(start, 0)], dict[int, int](), dict[int, int]()
    for counts, is_arrival, number in sorted(events):
        (arrivals if is_arrival else returns)[number] = len(bounds)
        bounds.append(Bound(counts, visits[number].address, not is_arrival, arrivals[number]))
    return [*bounds, Bound(end, 0)], arrivals, returns
