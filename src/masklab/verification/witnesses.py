"""Turns leaking sets of terms into probes with their lines and components."""

from dataclasses import replace

import numpy as np

from masklab.assess.places import Places
from masklab.assess.results import CONTROL_FLOW
from masklab.flow.graph import COMPONENTS
from masklab.flow.probing import Probes, Suspect
from masklab.verification.results import Probe


class Witnesses:
    def __init__(self, probes: Probes, per_bit: bool) -> None:
        self._graph, self._per_bit = probes.graph, per_bit
        self._info, self.places = probes.replay.traces.info, Places(probes.replay)

    def _in_cycle(self, cycle: int, order: int, component: str) -> Probe:
        sample = int(self._graph.cycles.number[cycle])
        region = self._info.region_at(sample)
        probe = Probe(None, order, sample, region, component=component, components=(component,))
        return self.places.at_cycle(probe, self._graph, cycle)

    def probe(self, term: int, order: int = 1) -> Probe:
        terms = self._graph.terms
        probe = self._in_cycle(int(terms.cycle[term]), order, COMPONENTS[terms.component[term]])
        return self.places.with_term(probe, self._graph, term)

    def branch(self, assumption: int) -> Probe | None:
        """None if the region does not run the instruction."""
        address = self._graph.assumptions.address[assumption]
        cycles = np.flatnonzero(self._graph.cycles.address == address)
        return self._in_cycle(int(cycles[0]), 1, CONTROL_FLOW) if len(cycles) else None

    def witness(self, leak: Suspect) -> list[Probe]:
        # A probe of a whole word serves as one of a bit if the leak was seen in one bit of it.
        masks = [
            seen.bits if seen.bits.bit_count() == 1 or not self._per_bit else leak.sums[0][index]
            for index, seen in enumerate(leak.probes)
        ]
        probes = [
            replace(
                self.probe(seen.terms[0], len(masks)),
                bit=mask.bit_length() - 1 if self._per_bit else None,
            )
            for seen, mask in zip(leak.probes, masks, strict=True)
        ]
        return sorted(probes, key=lambda probe: probe.sample or 0)

    def instructions(self, suspect: Suspect) -> tuple[tuple[int, int], ...]:
        """Each probe's address and component. Suspects that agree in these are much alike."""
        return tuple(self._site(seen.terms[0]) for seen in suspect.probes)

    def _site(self, term: int) -> tuple[int, int]:
        terms = self._graph.terms
        return int(self._graph.cycles.address[terms.cycle[term]]), int(terms.component[term])

    def findings(self, leaks: list[Suspect]) -> list[Probe]:
        """The first probe on each line, with all of that line's components."""
        by_site: dict[tuple[int, int], list[int]] = {}
        for term in sorted({t for leak in leaks for seen in leak.probes for t in seen.terms}):
            by_site.setdefault(self._site(term), []).append(term)
        by_line: dict[str, Probe] = {}
        for first, *others in by_site.values():
            probe = replace(self.probe(first, len(leaks[0].probes)), repeats=1 + len(others))
            if known := by_line.get(probe.where):
                components = tuple(dict.fromkeys(known.components + probe.components))
                probe = replace(known, repeats=known.repeats + probe.repeats, components=components)
            by_line[probe.where] = probe
        return list(by_line.values())
