"""Ties each leak to its instruction, source line, callers and component, by the flow graph."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.assess import verdicts
from masklab.assess.causes import Leak, leaking_parts
from masklab.assess.places import Places
from masklab.assess.results import CONTROL_FLOW, Finding, ListedLine, TvlaResult
from masklab.errors import BenchError, InputError
from masklab.flow import response
from masklab.flow.graph import COMPONENTS
from masklab.flow.planted import PlantedGraph
from masklab.flow.replay import Replay
from masklab.flow.terms import PARTS, parts_of_terms
from masklab.toolchain.listing import Place

#: The cycles listed before and after a leak, and the findings that are listed.
CONTEXT, LISTED = (6, 2), 24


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

    def within(self, cycles: NDArray[np.intp]) -> NDArray[np.intp]:
        """The run's last cycle stands for those that only longer runs have."""
        return np.minimum(cycles, len(self.addresses) - 1)

    def place_at(self, cycle: int) -> Place:
        return self.place(int(self.addresses[min(cycle, len(self.addresses) - 1)]))

    def placed(self, finding: Finding, cycle: int) -> Finding:
        return self.at_cycle(finding, self._outline, min(cycle, len(self.addresses) - 1))


def with_blame(result: TvlaResult) -> TvlaResult:
    if not (result.findings and result.info.elf):
        return result
    try:
        replay = Replay(result.info, result.t.shape[1], sum(result.counts))
        code = Code(replay)
    except (InputError, BenchError, KeyError) as error:
        note = f"The leaks could not be traced to their lines: {error}"
        return replace(result, warnings=[*result.warnings, note])

    is_simulated = result.info.origin == "simulated"
    is_exact = is_simulated and not (
        result.info._capture.filtered or result.info._capture.align_window
    )
    is_rough = not is_exact or any(f.component == CONTROL_FLOW for f in result.findings)
    leaks = [
        Located(replace(leak.finding, approximate=is_rough), leak.cycles)
        for leak in _strongest(result, replay, code)
    ]
    leaks.sort(key=lambda leak: -(leak.finding.t or 0))
    notes = []
    # Which shares meet only the model can tell, also of measured traces.
    if leaks and (is_simulated or replay.options.plants_shares or replay.fitted):
        try:
            if replay.fitted:
                leaks = _at_their_sources(leaks, result, replay, code)
            leaks = _with_components(leaks, result, replay, code)
        except (InputError, BenchError) as error:
            notes.append(f"The leaks could not be traced to their components. {error}")
    return replace(
        result,
        _leaks=_merged([leak.finding for leak in leaks]),
        _hazards=result._hazards and [_placed_hazard(each, code) for each in result._hazards],
        listing=_listing(code, leaks[:LISTED]),
        warnings=result.warnings + notes,
    )


def _strongest(result: TvlaResult, replay: Replay, code: Code) -> Iterator[Located]:
    """For each test: the strongest leak of each instruction, or of each set of source lines."""
    for test, curve, leaking in zip(
        result.options.tests, result.curves, result._leaking, strict=True
    ):
        if not len(leaking):
            continue
        cycles = replay.cycles_of(test.samples(curve, leaking))
        addresses, kinds = np.unique(code.addresses[code.within(cycles)], return_inverse=True)
        if test.joins_samples:
            lines = [str(code.place(int(address))) for address in addresses]
            kinds = np.unique(lines, return_inverse=True)[1][kinds]
        keys = np.zeros(len(leaking), np.uint64)
        for column in kinds.reshape(cycles.shape).T:
            keys = keys * np.uint64(len(addresses)) + column.astype(np.uint64)
        _, firsts, repeats = np.unique(keys, return_index=True, return_counts=True)
        for first, count in zip(firsts, repeats, strict=True):
            finding = verdicts.finding(test, curve, int(leaking[first]), result.info)
            at = tuple(cycles[first].tolist())
            earlier = code.place_at(at[0]) if test.joins_samples else None
            yield Located(
                code.placed(replace(finding, repeats=int(count), earlier=earlier), at[-1]), at
            )


def _at_their_sources(
    leaks: list[Located], result: TvlaResult, replay: Replay, code: Code
) -> list[Located]:
    """Under a fitted model a term shows for some cycles after its own. Each leak moves back to the
    cycle whose leaking terms show most in its sample. With none, its line is rough."""
    assert replay.fitted
    heights = response.heights(replay.fitted, replay.options.weight_table())
    of_parts = heights[[COMPONENTS.index(name) for name in PARTS]]

    def earlier(leak: Located, delay: int) -> tuple[int, ...]:
        return tuple(max(cycle - delay, 0) for cycle in leak.cycles)

    delays = range(response.REACH)
    tried = [Leak(leak.finding.order, earlier(leak, delay)) for leak in leaks for delay in delays]
    causes, moved = iter(leaking_parts(replay, tried, result._regroup, len(delays))), []
    for leak in leaks:
        shown = np.array([of_parts[next(causes), delay].sum() for delay in delays])
        cycles = earlier(leak, int((shown if shown.any() else heights.sum(axis=0)).argmax()))
        finding = replace(
            leak.finding,
            approximate=leak.finding.approximate or not shown.any(),
            earlier=code.place_at(cycles[0]) if len(cycles) > 1 else None,
        )
        moved.append(Located(code.placed(finding, cycles[-1]), cycles))
    return moved


def _with_components(
    leaks: list[Located], result: TvlaResult, replay: Replay, code: Code
) -> list[Located]:
    causes = leaking_parts(
        replay, [Leak(leak.finding.order, leak.cycles) for leak in leaks], result._regroup
    )
    graph = replay.graph([leak.cycles[-1] for leak in leaks])
    places = zip(
        graph.cycles.number[graph.terms.cycle].tolist(), parts_of_terms(graph).tolist(), strict=True
    )
    terms, planted = {place: index for index, place in enumerate(places)}, PlantedGraph(graph)

    def explained(finding: Finding, cycle: int, parts: list[int]) -> Finding:
        if not parts:
            return finding
        names = tuple(dict.fromkeys(PARTS[part] for part in parts))
        finding = replace(finding, component=names[0], components=names)
        if (term := terms.get((cycle, parts[0]))) is None:
            return finding
        if replay.options.plants_shares and finding.order == 1:
            finding = replace(finding, shares=planted.meeting_shares(term))
        return code.with_term(finding, graph, term)

    return [
        Located(explained(leak.finding, leak.cycles[-1], parts), leak.cycles)
        for leak, parts in zip(leaks, causes, strict=True)
    ]


def _placed_hazard(hazard: Finding, code: Code) -> Finding:
    """With the callers of the instruction's first run, from the hazard's own cycle on."""
    cycles = np.flatnonzero(code.addresses == hazard.address)
    if not len(cycles):
        return hazard
    is_later = cycles >= (hazard.sample if isinstance(hazard.sample, int) else 0)
    return code.placed(hazard, int(cycles[is_later.argmax()]))


def _merged(findings: list[Finding]) -> list[Finding]:
    """One for each line, or pair of lines: its strongest."""
    by_line: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        key = finding.where, str(finding.earlier) if isinstance(finding.sample, tuple) else ""
        if first := by_line.get(key):
            components = tuple(dict.fromkeys(first.components + finding.components))
            more = finding.repeats if finding.order == first.order else 0
            finding = replace(first, repeats=first.repeats + more, components=components)
        by_line[key] = finding
    return list(by_line.values())


def _listing(code: Code, leaks: list[Located]) -> list[ListedLine]:
    """The instructions that ran around the leaks, in the order of their addresses."""
    addresses = {leak.finding.earlier.address for leak in leaks if leak.finding.earlier}
    for leak in leaks:
        around = leak.cycles[-1] + np.arange(-CONTEXT[0], CONTEXT[1] + 1)
        addresses.update(code.addresses[code.within(around.clip(0))].tolist())
    by_address = {leak.finding.address: leak.finding for leak in reversed(leaks)}
    return [
        ListedLine(place, code.listing.source_text(place), by_address.get(place.address))
        for place in map(code.place, sorted(addresses))
    ]
