"""The cost of each firmware of a campaign, counted once however many runs share it."""

from collections.abc import Iterator

from masklab import progress
from masklab.bench.operations import CyclesRequest, cost
from masklab.campaign.config import Config
from masklab.campaign.steps import series_name
from masklab.reporting import Costed
from masklab.toolchain.builder import build


def _requests(config: Config, title: str) -> Iterator[tuple[CyclesRequest, str]]:
    """Each with the name of its series."""
    swept = [name for name in config.swept if name in CyclesRequest.model_fields]
    series = {CyclesRequest.within(run): series_name(run, swept) for run in config.runs if run.cost}
    if series:
        with progress.bar(title, len(series)) as advance:
            for done, (request, name) in enumerate(series.items(), start=1):
                yield request, name
                advance(done, name)


def rehearse(config: Config) -> list[object]:
    """Build the firmware, with no hardware. Returns what tells these counts from any others."""
    return [
        [build(request).identity, request.model_dump(mode="json", exclude_defaults=True)]
        for request, _ in _requests(config, "building")
    ]


def _costed(request: CyclesRequest, series: str) -> Costed:
    setup = request.model_dump(mode="json", exclude_none=True, exclude={"serial_number"})
    return Costed(series, setup, build(request).compiler, cost(request), request.cipher.block_bytes)


def count(config: Config) -> list[Costed]:
    return [_costed(request, series) for request, series in _requests(config, "counting")]
