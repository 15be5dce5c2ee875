"""Runs an attack on whatever a user names: trace sets or trace files."""

from collections.abc import Iterable, Iterator

from pydantic import Field

from masklab import cluster
from masklab.attacks.column_templates import TemplateOptions
from masklab.attacks.cpa import CpaOptions, cpa
from masklab.attacks.results import CpaResult, TemplateResult, WorstCaseResult
from masklab.attacks.snr import SnrResult, snr
from masklab.attacks.templates import template_attack
from masklab.attacks.worst_case.run import WorstCaseOptions, worst_case
from masklab.intermediates.model import ColumnOptions
from masklab.traces.given import GivenArray
from masklab.traces.opening import ReadOptions, Sources, borrowed, borrowed_with_profile


class _AttackReading(ReadOptions):
    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield ["group_at", "group"], "on an attack, which has no groups"
        if not self.labels:
            yield ["groups"], "on an attack, which has no groups"


class CpaRequest(_AttackReading, CpaOptions):
    pass


class AttackRequest(_AttackReading, WorstCaseOptions):
    pass


class SnrRequest(_AttackReading, ColumnOptions):
    pass


class TemplatesRequest(_AttackReading, TemplateOptions):
    profile_at: str | None = Field(
        None, description="Where the profile's traces lie, if not where the others do."
    )
    profile_key: GivenArray | None = Field(None, description="The profile's key, if not stored.")


def cpa_of(sources: Sources, request: CpaRequest) -> CpaResult:
    with borrowed(sources, request) as traces:
        return cpa(traces, CpaOptions.within(request))


def attack_of(sources: Sources, request: AttackRequest, scheduler: str | None) -> WorstCaseResult:
    with borrowed(sources, request) as traces, cluster.connected(scheduler):
        return worst_case(traces, WorstCaseOptions.within(request))


def snr_of(sources: Sources, request: SnrRequest) -> SnrResult:
    with borrowed(sources, request) as traces:
        return snr(traces, ColumnOptions.within(request))


def templates_of(profile: Sources, sources: Sources, request: TemplatesRequest) -> TemplateResult:
    # What is about single traces is about the attacked ones.
    own = dict.fromkeys(("exclude", "plaintext", "ciphertext", "masks", "group"))
    places = {"key": request.profile_key, "traces_at": request.profile_at or request.traces_at}
    reading = ReadOptions.within(request, **own, **places)
    with borrowed_with_profile((profile, reading), sources, request) as (known, traces):
        return template_attack(known, traces, TemplateOptions.within(request))
