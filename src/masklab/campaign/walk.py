"""Cuts a run's region into the steps at whose start shares are planted.

Equal and independent shares differ only up to an AND or a refresh, so one capture cannot see more
than one step of a round.
"""

from functools import cache
from typing import NamedTuple

from masklab.assess.results import Coverage
from masklab.campaign.config import RunOptions
from masklab.flow.planted import PlantedGraph, Reach
from masklab.flow.simulation import fresh_replay
from masklab.options import CaptureOptions


class Route(NamedTuple):
    regions: list[str]
    #: Of all the regions together. It is None for a single one, whose test knows its own.
    coverage: Coverage | None = None


class Routes:
    """Finding a route runs each of its steps, so each is found once."""

    def __init__(self) -> None:
        self._find = cache(lambda dumped: _route(CaptureOptions.model_validate_json(dumped)))

    def of(self, run: RunOptions) -> Route:
        if not (run.plants_shares and run.resolved_target.has_markers):
            return Route([run.region])
        options = CaptureOptions.within(run, traces=1, seed=0, noise=0)
        return self._find(options.model_dump_json(exclude_unset=True))


def _route(options: CaptureOptions) -> Route:
    steps = fresh_replay(options).distinct_steps()
    reaches = {step: reach for step in steps if (reach := _reach(options, step))}
    # A step that handles no planted share could only be inconclusive.
    regions = [step for step, reach in reaches.items() if reach.covered]
    if not regions:
        return Route([options.region])
    covered = frozenset[int]().union(*(reach.covered for reach in reaches.values()))
    touching = frozenset[int]().union(*(reach.touching for reach in reaches.values()))
    return Route(regions, Coverage(len(covered), len(touching)))


def _reach(options: CaptureOptions, step: str) -> Reach | None:
    return PlantedGraph(fresh_replay(CaptureOptions.within(options, region=step)).graph()).reach()
