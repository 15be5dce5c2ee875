"""How much of its region a test of equal against independent shares could see."""

from dataclasses import replace

import numpy as np

from masklab.assess.results import Coverage, TvlaResult
from masklab.errors import BenchError, InputError
from masklab.flow.planted import PlantedGraph
from masklab.flow.replay import Replay

LIMIT = (
    "Equal and independent shares differ only up to an AND or a refresh. A campaign with this plan "
    "plants them anew for each step."
)


def with_coverage(result: TvlaResult) -> TvlaResult:
    """Also withholds a pass that no planted share took part in."""
    if not result.info._capture.plants_shares:
        return result
    result = replace(result, caveat=" ".join(filter(None, [LIMIT, result.caveat])))
    if len(result.tests) > 1:
        note = "Under this plan only order 1 shows a flaw: sound code leaks at any higher order."
        result = replace(result, warnings=[*result.warnings, note])
    if not result.info.elf:
        return result
    try:
        replay = Replay(result.info, result.t.shape[1], sum(result.counts))
        cycles = replay.cycles_of(np.arange(replay.samples))
        graph = replay.graph(cycles if result.info.origin == "simulated" else None)
    except (InputError, BenchError) as error:
        note = f"What the test covers is not known. {error}"
        return replace(result, warnings=[*result.warnings, note])
    if not (reach := PlantedGraph(graph).reach()):
        return result
    result = replace(result, coverage=Coverage(len(reach.covered), len(reach.touching)))
    if reach.covered:
        return result
    return result._doubted_unless_leak(
        "No instruction of the region handles a planted share. Choose another region."
    )
