"""Gives a finding the instruction, line, callers and component that a flow graph has for it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import takewhile
from typing import TypeVar

import numpy as np

from masklab.assess.results import Finding
from masklab.flow.graph import NONE, FlowGraph
from masklab.flow.replay import Replay
from masklab.targets import Access
from masklab.toolchain.listing import Listing, Place

REGISTER_NAMES = [*(f"r{number}" for number in range(13)), "sp", "lr", "pc", *["fpscr"] * 16]
REGISTER_NAMES += [f"s{number}" for number in range(32)]

OUR_DRIVERS = "board/"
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
        if self.is_library(place) and (jump := self._jump_into_library(graph, cycle)):
            within = sum(1 for _ in takewhile(self.is_library, callers))
            callers.insert(within, jump)
        return self.at_place(finding, place, callers)

    def _jump_into_library(self, graph: FlowGraph, cycle: int) -> Place | None:
        """A function that ends with a call may jump instead, which leaves no frame."""
        frame, frames = int(graph.cycles.frame[cycle]), graph.frames
        while frame != NONE and self.is_library(self.place(int(frames.call[frame]))):
            frame = int(frames.caller[frame])
        earlier = graph.cycles.address[:cycle][graph.cycles.frame[:cycle] == frame][::-1]
        latest_first = earlier[np.sort(np.unique(earlier, return_index=True)[1])].tolist()
        places = (each for each in map(self.place, latest_first) if not self.is_library(each))
        return next((each for each in places if not self._replay.is_around_the_target(each)), None)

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
        is_ours = target.access is Access.HARNESS and (place.file or "").startswith(OUR_DRIVERS)
        return is_ours or not place.file or bool(LIBRARY_FOLDERS.search(place.file))

    def with_term(self, finding: AnyFinding, graph: FlowGraph, term: int) -> AnyFinding:
        """With the register that the term overwrites, and the instruction whose value it meets."""
        register, writer = int(graph.terms.register[term]), int(graph.terms.earlier[term])
        return replace(
            finding,
            register=REGISTER_NAMES[register] if register >= 0 else None,
            earlier=finding.earlier or (self.place(writer) if writer else None),
        )
