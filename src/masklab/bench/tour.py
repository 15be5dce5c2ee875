"""The regions of a user's firmware, which has no markers: its functions and labels, as they run."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from masklab.bench.board import located_faults
from masklab.bench.entries.base import Await, Entry, Window
from masklab.bench.survey import Marker, Span, Survey
from masklab.errors import InputError
from masklab.toolchain.elf import Symbol

#: What gets a name: visits to one address, visits in all, and symbols at one address.
NAMED_VISITS, MOST_VISITS, MOST_ALIASES = 64, 4096, 4
Counts = tuple[int, int, int, int]


class Bound(NamedTuple):
    """An arrival at an address, or else the return from it."""

    counts: Counts
    address: int
    is_return: bool = False
    #: Of a return: the marker of its arrival.
    arrival: int = 0


@dataclass(frozen=True)
class Tour(Survey):
    whole: Window
    bounds: list[Bound]
    #: The regions that are no functions.
    labels: frozenset[str]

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
        before = self.whole.before + [self._arrivals(0, span.first)] * (span.first > 0)
        if span.last == len(self.bounds) - 1:
            return Window(before, self.whole.during)
        last = self.bounds[span.last]
        arrival = last.arrival if last.is_return else span.last
        during = [self._arrivals(span.first, arrival)] * (arrival > span.first)
        return Window(before, during + [Await("return")] * last.is_return)


def tour(entry: Entry) -> Tour:
    elf, example = entry.elf, entry.options.cipher.example(False)
    batch = entry.batch(entry.options, entry.whole)
    entry.run(batch, 0, example)  # far the quicker way to find an endless loop
    symbols = defaultdict[int, list[Symbol]](list)
    for symbol in elf.all_symbols:
        if symbol.is_code and len(symbols[symbol.address]) < MOST_ALIASES:
            symbols[symbol.address].append(symbol)
    with located_faults(elf):
        ends, lowest_stack, visits = batch.tour(
            entry.inputs(0, example).tobytes(), list(symbols), NAMED_VISITS
        )
    if ends is None or ends[0][0] == ends[1][0]:
        raise InputError(f"{elf.name} runs nothing under its trigger. Raise it sooner.")

    visits = [visit for visit in visits if visit[2][0] < ends[1][0]][:MOST_VISITS]
    events = [(entered, 1, number) for number, (_, _, entered, _) in enumerate(visits)]
    for number, (address, is_called, _, returned) in enumerate(visits):
        if returned and (is_called or any(each.is_function for each in symbols[address])):
            events.append((returned, 0, number))
    bounds, arrivals, returns = [Bound(ends[0], 0)], dict[int, int](), dict[int, int]()
    for counts, is_arrival, number in sorted(events):
        (arrivals if is_arrival else returns)[number] = len(bounds)
        bounds.append(Bound(counts, visits[number][0], not is_arrival, arrivals[number]))
    bounds.append(Bound(ends[1], 0))

    end, labels = len(bounds) - 1, set()
    regions, seen = {"all": Span(0, end)}, Counter[int]()
    for number, (address, is_called, _, _) in enumerate(visits):
        seen[address] += 1
        for symbol in symbols[address]:
            name = symbol.name + f"#{seen[address]}" * (seen[address] > 1)
            # Assembly may give a function no type, but it is still called.
            if symbol.is_function or (is_called and len(symbols[address]) == 1):
                last = returns.get(number, end)
            else:
                last = arrivals.get(number + 1, end)
                labels.add(name)
            regions.setdefault(name, Span(arrivals[number], last))
    markers = [Marker(bound.address, True, *bound.counts, lowest_stack) for bound in bounds]
    return Tour(markers, regions, entry.whole, bounds, frozenset(labels))
