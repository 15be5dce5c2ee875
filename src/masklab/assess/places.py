"""Gives a finding the instruction, line, callers and component that a flow graph has for it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

from masklab.assess.results import Finding
from masklab.flow.graph import FlowGraph
from masklab.flow.replay import Replay
from masklab.targets import Access
from masklab.toolchain.listing import Listing, Place

REGISTER_NAMES = [*(f"r{number}" for number in range(13)), "sp", "lr", "pc", *["fpscr"] * 16]
REGISTER_NAMES += [f"s{number}" for number in range(32)]

OUR_FOLDERS = ("board/", "harness/")
LIBRARY_FOLDERS = re.compile(
    r"(^|/)(libgcc|newlib|picolibc|libstdc\+\+-v3|compiler-rt|compiler[-_]builtins[^/]*|rustc)/"
)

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
        return self.at_place(finding, place, callers)

    def at_place(
        self, finding: AnyFinding, place: Place, callers: Sequence[Place] = ()
    ) -> AnyFinding:
        """A library's instruction gets the line of the user's code that called it."""
        macro = self.listing.macro(place)
        finding = replace(finding, **vars(place), callers=tuple(callers), macro=macro, library=None)
        own = [index for index, caller in enumerate(callers) if not self.is_library(caller)]
        if not (own and self.is_library(place)):
            return finding
        caller = callers[own[0]]
        return replace(
            finding,
            file=caller.file,
            line=caller.line,
            library=place,
            callers=tuple(callers[own[0] + 1 :]),
        )

    def is_library(self, place: Place) -> bool:
        """Code without lines, that of the toolchain's libraries, or our drivers under a user's."""
        target = self._replay.options.resolved_target
        if not target.is_users_code:
            return False
        is_ours = target.access is Access.HARNESS and (place.file or "").startswith(OUR_FOLDERS)
        return is_ours or not place.file or bool(LIBRARY_FOLDERS.search(place.file))

    def with_term(self, finding: AnyFinding, graph: FlowGraph, term: int) -> AnyFinding:
        """With the register that the term overwrites, and the instruction whose value it meets."""
        register, writer = int(graph.terms.register[term]), int(graph.terms.earlier[term])
        return replace(
            finding,
            register=REGISTER_NAMES[register] if register >= 0 else None,
            earlier=finding.earlier or (self.place(writer) if writer else None),
        )
