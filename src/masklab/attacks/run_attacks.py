"""Runs an attack on whatever a user names: trace sets or trace files."""

from collections.abc import Iterable, Iterator

from pydantic import Field

from masklab import cluster
from masklab.attacks.cpa import CpaOptions, cpa
from masklab.attacks.results import CpaResult, TemplateResult, WorstCaseResult
from masklab.attacks.snr import SnrResult, snr
from masklab.attacks.success import ExperimentOptions
from masklab.attacks.templates import template_attack
from masklab.attacks.worst_case.run import WorstCaseOptions, worst_case
from masklab.traces.opening import ReadOptions, Sources, borrowed


class _AttackReading(ReadOptions):
    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield ["group_at"], "on an attack, which has no groups"


class CpaRequest(_AttackReading, CpaOptions):
    pass


class AttackRequest(_AttackReading, WorstCaseOptions):
    pass


class SnrRequest(_AttackReading):
    target: str | None = Field(None, description="The cipher, for files that do not name it.")


def cpa_of(sources: Sources, request: CpaRequest) -> CpaResult:
    with borrowed(sources, request) as traces:
        return cpa(traces, CpaOptions.within(request))


def attack_of(sources: Sources, request: AttackRequest, scheduler: str | None) -> WorstCaseResult:
    with borrowed(sources, request) as traces, cluster.connected(scheduler):
        return worst_case(traces, WorstCaseOptions.within(request))


def snr_of(sources: Sources, request: SnrRequest) -> SnrResult:
    with borrowed(sources, request) as traces:
        return snr(traces, request.target)


def templates_of(profile: Sources, sources: Sources, options: ExperimentOptions) -> TemplateResult:
    as_stored = ReadOptions.parse({})
    with borrowed(profile, as_stored) as known, borrowed(sources, as_stored) as traces:
        return template_attack(known, traces, options)
