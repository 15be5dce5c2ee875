"""Runs an attack on whatever a user names: trace sets or trace files."""

from collections.abc import Iterable, Iterator

from pydantic import Field

from masklab.attack.cpa import CpaOptions, cpa
from masklab.attack.results import CpaResult, TemplateResult
from masklab.attack.snr import SnrResult, snr
from masklab.attack.success import ExperimentOptions
from masklab.attack.templates import template_attack
from masklab.traces.opening import ReadOptions, Sources, borrowed


class _AttackReading(ReadOptions):
    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield ["group_at"], "on an attack, which has no groups"


class CpaRequest(_AttackReading, CpaOptions):
    pass


class SnrRequest(_AttackReading):
    target: str | None = Field(None, description="The cipher, for files that do not name it.")


def cpa_of(sources: Sources, request: CpaRequest) -> CpaResult:
    with borrowed(sources, request) as traces:
        return cpa(traces, CpaOptions.within(request))


def snr_of(sources: Sources, request: SnrRequest) -> SnrResult:
    with borrowed(sources, request) as traces:
        return snr(traces, request.target)


def templates_of(profile: Sources, sources: Sources, options: ExperimentOptions) -> TemplateResult:
    as_stored = ReadOptions.parse({})
    with borrowed(profile, as_stored) as known, borrowed(sources, as_stored) as traces:
        return template_attack(known, traces, options)
