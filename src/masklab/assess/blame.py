"""Ties each leak to its instruction, source line and component."""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from masklab.assess import verdicts
from masklab.assess.groups import by_intermediate
from masklab.assess.results import CONTROL_FLOW, Finding, ListedLine, TvlaResult
from masklab.errors import BenchError, InputError
from masklab.flow.replay import COMPONENTS, SECOND_REGISTER, Event, Replay
from masklab.stats.bivariate import BivariateTTest
from masklab.stats.chi2 import Chi2Test
from masklab.stats.multivariate import MultivariateTTest
from masklab.stats.ttest import TTest
from masklab.toolchain.listing import Listing
from masklab.traces.base import Regroup

#: Those that are kept, for each test.
INSTRUCTIONS = 60
#: Without noise a leak shows early, so the replay starts small and grows only as needed.
FIRST_TRACES, GROWTH, MOST_TRACES, MOST_CYCLES = 256, 4, 1 << 16, 2 * 10**9
COMPONENT_THRESHOLD = 5.5
#: The cycles listed before and after a leak, and the findings that are listed.
CONTEXT, LISTED = (6, 2), 24
REGISTER_NAMES = [*(f"r{number}" for number in range(13)), "sp", "lr", "pc", *["fpscr"] * 16]
REGISTER_NAMES += [f"s{number}" for number in range(32)]


def with_blame(result: TvlaResult) -> TvlaResult:
    if not (result._leaks and result.info.elf):
        return result
    try:
        return _blamed(result)
    except (InputError, BenchError, KeyError) as error:
        note = f"The leaks could not be traced to their lines: {error}"
        return replace(result, warnings=[*result.warnings, note])


def _blamed(result: TvlaResult) -> TvlaResult:
    replay = Replay(result.info, result.t.shape[1], sum(result.counts))
    listing = Listing(replay.elf)
    leaks = verdicts.findings(
        result.options.tests, result.curves, result._leaking, result.info, verdicts.KEPT_SAMPLES
    )
    samples = [np.atleast_1d(np.array(leak.sample)) for leak in leaks]
    flat = iter(replay.cycles_of(np.concatenate(samples)).tolist())
    cycles = [tuple(next(flat) for _ in each) for each in samples]
    events = replay.events([cycle for pair in cycles for cycle in pair])

    strongest: dict[tuple[int, ...], tuple[Finding, tuple[int, ...]]] = {}
    repeats: Counter[tuple[int, ...]] = Counter()
    kept: Counter[tuple[int, int]] = Counter()
    for leak, at in zip(leaks, cycles, strict=True):
        key = (leak.order, *(events[cycle].address for cycle in at))
        if key not in strongest and kept[leak.order, len(at)] < INSTRUCTIONS:
            strongest[key] = leak, at
            kept[leak.order, len(at)] += 1
        repeats[key] += 1

    is_simulated = result.info.origin == "simulated"
    is_rough = not is_simulated or any(h.component == CONTROL_FLOW for h in result.findings)
    regroup = result.options.specific and by_intermediate(result.options.specific, result.info)
    causes = (
        _components(replay, list(strongest.values()), regroup or None, events)
        if is_simulated
        else [[]] * len(strongest)
    )
    found = [
        (
            _located(
                replace(leak, repeats=repeats[key], approximate=is_rough),
                [events[c] for c in at],
                names,
                listing,
            ),
            at[-1],
        )
        for (key, (leak, at)), names in zip(strongest.items(), causes, strict=True)
    ]
    merged = _merged([finding for finding, _ in found])
    notes = []
    if len(repeats) > len(strongest):
        notes.append(
            f"Of {len(repeats):,} leaking instructions or pairs, the {len(strongest)} strongest "
            "were traced to their lines. Mend those and test again, or take a shorter region."
        )
    shown = _listing(replay, listing, found[:LISTED])
    return replace(result, _leaks=merged, listing=shown, warnings=result.warnings + notes)


def _components(
    replay: Replay,
    leaks: list[tuple[Finding, tuple[int, ...]]],
    regroup: Regroup | None,
    events: dict[int, Event],
) -> list[list[str]]:
    """For each leak, the components that leak by themselves, the strongest first."""
    cycles = sorted({cycle for _, at in leaks for cycle in at})
    most = min(replay.options.traces, MOST_TRACES, MOST_CYCLES // replay.cycles_to_end)
    writes_two = any(events[cycle].second for cycle in cycles)
    causes: list[list[str]] = [[] for _ in leaks]
    count, stop = 0, FIRST_TRACES
    stacked, groups = np.empty((0, 0, 0), np.int16), np.empty(0, np.uint8)
    while not count or (count < most and not all(causes)):
        parts, more = replay.components(count, stop, cycles, regroup, writes_two)
        latest = np.stack(list(parts.values()), axis=2)
        stacked, groups = (
            np.concatenate([stacked, latest]) if count else latest,
            np.append(groups, more),
        )
        for index, (leak, at) in enumerate(leaks):
            t = _component_t(leak.order, [stacked[:, cycles.index(cycle)] for cycle in at], groups)
            causes[index] = [
                list(parts)[i] for i in np.argsort(-t, kind="stable") if t[i] > COMPONENT_THRESHOLD
            ]
        count, stop = stop, min(GROWTH * stop, most)
    return causes


def _component_t(
    order: int, samples: list[NDArray[np.int16]], groups: NDArray[np.uint8]
) -> NDArray[np.float64]:
    """|t| for each component of the last sample. At order 2 it may leak together with another."""
    if order == 0 or len(samples) > 2:
        tests = [
            Chi2Test() if order == 0 else MultivariateTTest(range(order)) for _ in samples[0].T
        ]
        for test, alone in zip(tests, np.transpose(samples), strict=True):
            test.update(alone, groups)
        t = np.array([[test.result()[0] for test in tests]])
    elif order == 2:
        pairs, count = BivariateTTest(), samples[0].shape[1]
        pairs.update(np.hstack([samples[0], samples[-1]]), groups)
        t = pairs.result()[:count, count:]
    else:
        single = TTest(order)
        single.update(samples[0], groups)
        t = single.result()[-1:]
    return np.nan_to_num(np.abs(t)).max(axis=0)


def _located(
    leak: Finding, events: list[Event], components: list[str], listing: Listing
) -> Finding:
    event, component = events[-1], next(iter(components), None)
    place = listing.place(event.address)
    if component == SECOND_REGISTER and event.second:
        component, drivers = "register", event.earlier.copy()
        register, drivers[COMPONENTS.index(component)] = event.second
        event = event._replace(register=register, earlier=drivers)
    components = list(dict.fromkeys(c.replace(SECOND_REGISTER, "register") for c in components))
    earlier = event.earlier[COMPONENTS.index(component)] if component else 0
    earlier = events[0].address if len(events) > 1 else earlier
    has_register = component == "register" and event.register is not None
    return replace(
        leak,
        **vars(place),
        component=component,
        components=tuple(components),
        register=REGISTER_NAMES[event.register or 0] if has_register else None,
        earlier=listing.place(earlier) if earlier else None,
    )


def _merged(findings: list[Finding]) -> list[Finding]:
    """One for each line, or pair of lines: its strongest."""
    by_line: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        key = finding.where, str(finding.earlier) if isinstance(finding.sample, tuple) else ""
        if first := by_line.get(key):
            components = tuple(dict.fromkeys(first.components + finding.components))
            repeats = first.repeats + finding.repeats * (finding.order == first.order)
            finding = replace(first, repeats=repeats, components=components)
        by_line[key] = finding
    return list(by_line.values())


def _listing(
    replay: Replay, listing: Listing, found: list[tuple[Finding, int]]
) -> list[ListedLine]:
    """The instructions that ran around the leaks, in the order of their addresses."""
    around = [
        c
        for _, at in found
        for c in range(max(at - CONTEXT[0], 0), min(at + CONTEXT[1] + 1, replay.cycles))
    ]
    addresses = {event.address for event in replay.events(around).values()}
    addresses |= {finding.earlier.address for finding, _ in found if finding.earlier}
    leaks = {finding.address: finding for finding, _ in reversed(found)}
    places = map(listing.place, sorted(addresses))
    return [
        ListedLine(place, listing.source_text(place), leaks.get(place.address)) for place in places
    ]
