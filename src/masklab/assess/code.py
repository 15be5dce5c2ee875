"""What runs in each cycle of a replay's region, and the samples' leaks by instruction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.assess import verdicts
from masklab.assess.places import AnyFinding, Places
from masklab.assess.results import Finding, LeakingSamples, TvlaResult
from masklab.errors import InputError
from masklab.flow.graph import NONE, FlowGraph
from masklab.flow.replay import Replay
from masklab.toolchain.listing import Place

#: Where runs differ, so many are compared, as far as these cycles allow.
COMPARED_RUNS, COMPARED_CYCLES = 16, 10**7


class Located(NamedTuple):
    finding: Finding
    cycles: tuple[int, ...]


class Code(Places):
    """What a run on the fixed input does in each cycle of the region."""

    def __init__(self, replay: Replay) -> None:
        super().__init__(replay)
        self._outline = replay.graph(follows_data=False)
        self.addresses = self._outline.cycles.address
        if not len(self.addresses):
            raise InputError("the fixed input does not reach the region")
        self.compared_runs = int(np.clip(COMPARED_CYCLES // replay.cycles_to_end, 2, COMPARED_RUNS))

    @staticmethod
    def of(replay: Replay) -> "Code":
        """It takes seconds to make for a long run, so a replay keeps it."""
        if not isinstance(code := replay.kept.get(Code), Code):
            code = replay.kept[Code] = Code(replay)
        return code

    def within(self, cycles: NDArray[np.intp]) -> NDArray[np.intp]:
        """The run's last cycle stands for those that only longer runs have."""
        return np.minimum(cycles, len(self.addresses) - 1)

    def place_at(self, cycle: int) -> Place:
        return self.place(int(self.addresses[min(cycle, len(self.addresses) - 1)]))

    def placed(self, finding: AnyFinding, cycle: int) -> AnyFinding:
        return self.at_cycle(finding, self._outline, min(cycle, len(self.addresses) - 1))

    def with_callers(self, hazard: AnyFinding) -> AnyFinding:
        """Those of the instruction's first run, from the hazard's own cycle on."""
        cycles = np.flatnonzero(self.addresses == hazard.address)
        if not len(cycles):
            return hazard
        is_later = cycles >= (hazard.sample if isinstance(hazard.sample, int) else 0)
        return self.placed(hazard, int(cycles[is_later.argmax()]))

    def outlines(self) -> Iterator[FlowGraph]:
        """What this run and some others do, but none of their words."""
        yield self._outline
        if self._replay.options.resolved_target.is_users_code:
            yield from self._replay.varied_graphs(self.compared_runs, follows_data=False)

    @cached_property
    def is_certain(self) -> NDArray[np.bool_]:
        """For each of this run's cycles, whether other runs have the same instruction there."""
        is_same = np.ones(len(self.addresses), bool)
        for outline in self.outlines():
            other = outline.cycles.address[: len(is_same)]
            is_same[: len(other)] &= other == self.addresses[: len(other)]
            is_same[len(other) :] = False
        return is_same

    def _callers_of_libraries(self, cycles: NDArray[np.intp]) -> NDArray[np.uint64]:
        """For each cycle: the user's call if a library runs there, and otherwise 0."""
        outline = self._outline
        pairs = outline.cycles.frame[cycles].astype(np.int64) << 32 | self.addresses[cycles]
        distinct, kinds = np.unique(pairs, return_inverse=True)
        calls = np.zeros(len(distinct), np.uint64)
        for index, pair in enumerate(distinct.tolist()):
            frame, address = divmod(pair, 2**32)
            while frame != NONE and self.is_library(self.place(address)):
                calls[index] = address = int(outline.frames.call[frame])
                frame = int(outline.frames.caller[frame])
        return calls[kinds].reshape(cycles.shape)

    def strongest(self, result: TvlaResult, leaks: Sequence[LeakingSamples]) -> Iterator[Located]:
        """For each test: the strongest leak of each instruction, or of each set of source lines."""
        for test, curve, leaking in zip(result.options.tests, result.curves, leaks, strict=True):
            if not len(leaking):
                continue
            cycles = self._replay.cycles_of(test.samples(curve, leaking))
            ran = self.within(cycles)
            places = self._callers_of_libraries(ran) << np.uint64(32) | self.addresses[ran]
            distinct, kinds = np.unique(places, return_inverse=True)
            if test.joins_samples:
                lines = [f"{at >> 32} {self.place(at % 2**32)}" for at in distinct.tolist()]
                kinds = np.unique(lines, return_inverse=True)[1][kinds]
            keys = np.zeros(len(leaking), np.uint64)
            for column in kinds.reshape(cycles.shape).T:
                keys = keys * np.uint64(len(distinct)) + column.astype(np.uint64)
            _, firsts, repeats = np.unique(keys, return_index=True, return_counts=True)
            for first, count in zip(firsts, repeats, strict=True):
                finding = verdicts.finding(test, curve, int(leaking[first]), result.info)
                at = tuple(cycles[first].tolist())
                earlier = self.place_at(at[0]) if test.joins_samples else None
                finding = replace(finding, repeats=int(count), earlier=earlier)
                yield Located(self.placed(finding, at[-1]), at)


def one_for_each_line(findings: list[Finding]) -> list[Finding]:
    """Or for each pair of lines: its first."""
    by_line: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        key = finding.where, str(finding.earlier) if isinstance(finding.sample, tuple) else ""
        if first := by_line.get(key):
            components = tuple(dict.fromkeys(first.components + finding.components))
            more = finding.repeats if finding.order == first.order else 0
            finding = replace(first, repeats=first.repeats + more, components=components)
        by_line[key] = finding
    return list(by_line.values())
