"""Gives a finding the instruction, line, callers and component that a flow graph has for it."""

from dataclasses import replace
from functools import cache
from typing import TypeVar

from masklab.assess.results import Finding
from masklab.flow.graph import FlowGraph
from masklab.flow.replay import Replay
from masklab.toolchain.listing import Listing

REGISTER_NAMES = [*(f"r{number}" for number in range(13)), "sp", "lr", "pc", *["fpscr"] * 16]
REGISTER_NAMES += [f"s{number}" for number in range(32)]

AnyFinding = TypeVar("AnyFinding", bound=Finding)


class Places:
    def __init__(self, replay: Replay) -> None:
        self._replay, self.listing = replay, Listing(replay.elf)
        self.place = cache(self.listing.place)

    def at_cycle(self, finding: AnyFinding, graph: FlowGraph, cycle: int) -> AnyFinding:
        """`cycle` is an index into the graph's cycles."""
        place, callers = self.place(int(graph.cycles.address[cycle])), []
        for address in graph.callers(cycle):
            if self._replay.is_around_the_target(caller := self.place(address)):
                break
            callers.append(caller)
        macro = self.listing.macro(place)
        return replace(finding, **vars(place), callers=tuple(callers), macro=macro)

    def with_term(self, finding: AnyFinding, graph: FlowGraph, term: int) -> AnyFinding:
        """With the register that the term overwrites, and the instruction whose value it meets."""
        register, writer = int(graph.terms.register[term]), int(graph.terms.earlier[term])
        return replace(
            finding,
            register=REGISTER_NAMES[register] if register >= 0 else None,
            earlier=finding.earlier or (self.place(writer) if writer else None),
        )
