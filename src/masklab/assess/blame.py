"""Ties each leak to its instruction, source line, callers and component, by the flow graph."""

from dataclasses import replace

import numpy as np

from masklab.assess.causes import Leak, leaking_parts
from masklab.assess.code import Code, Located, one_for_each_line
from masklab.assess.results import Finding, ListedLine, TvlaResult
from masklab.errors import BenchError, InputError
from masklab.flow import response
from masklab.flow.graph import COMPONENTS
from masklab.flow.planted import PlantedGraph
from masklab.flow.replay import Replay
from masklab.flow.terms import PARTS, parts_of_terms

#: The cycles listed before and after a leak, and the findings that are listed.
CONTEXT, LISTED = (6, 2), 24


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
    is_rough = not result.info._has_exact_cycles or result._is_blurred

    def is_rough_at(cycles: tuple[int, ...]) -> bool:
        is_aligned = bool(replay.aligned_at)
        return is_rough or (is_aligned and not code.is_certain[code.within(np.array(cycles))].all())

    leaks = [
        Located(replace(leak.finding, approximate=is_rough_at(leak.cycles)), leak.cycles)
        for leak in code.strongest(result, result._leaking)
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
        _leaks=one_for_each_line([leak.finding for leak in leaks]),
        _hazards=result._hazards and list(map(code.with_callers, result._hazards)),
        listing=_listing(code, leaks[:LISTED]),
        warnings=result.warnings + notes,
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
