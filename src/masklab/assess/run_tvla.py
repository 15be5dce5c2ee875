"""Runs an analysis on whatever a user names: trace sets, trace files or a statistics file."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from masklab.assess import sums_file
from masklab.assess.blame import with_blame
from masklab.assess.coverage import with_coverage
from masklab.assess.engine import EngineOptions
from masklab.assess.groups import by_column, column_in
from masklab.assess.renumbering import as_in_the_file, with_own_points
from masklab.assess.replayed import replayed
from masklab.assess.results import TvlaResult
from masklab.assess.test_suite import TvlaOptions
from masklab.assess.tvla import tvla
from masklab.errors import InputError
from masklab.intermediates.model import ColumnOptions, ModelOptions, choose
from masklab.targets import TargetChoice, is_path, with_waivers_of
from masklab.traces.opening import ReadOptions, Sources, as_list, borrowed, path_of
from masklab.traces.stored import unfinished


class TvlaRequest(ReadOptions, ModelOptions, EngineOptions, TvlaOptions):
    blame: bool = Field(
        True, description="Trace leaks to their lines, by replaying the file's ELF."
    )

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        if self.specific:
            yield ["group_at", "group", "groups"], "on a specific test, which makes its own groups"
        if column_in(self.specific or "") is None:
            is_target_file = self.target and is_path(self.target)
            yield (
                ["model"] if is_target_file else ["model", "target"],
                "without a column for --specific",
            )


def statistics_file(sources: Sources) -> Path | None:
    first, *others = as_list(sources)
    path = None if others else path_of(first)
    return path if path and sums_file.holds_statistics(path) else None


def require_no_reading(path: Path, options: ReadOptions) -> None:
    """Refuse the options for reading traces, since a statistics file holds none."""
    given = options.model_dump(
        exclude_defaults=True, exclude={"blame", "target", *TvlaOptions.model_fields}
    )
    if given:
        raise InputError(
            f"{path} holds statistics and no traces, so '{next(iter(given))}' cannot apply to it."
        )


def tvla_of(sources: Sources, request: TvlaRequest) -> TvlaResult:
    # Reading a target file also loads the Python that a replay of its traces needs.
    named = (
        request.target
        and is_path(request.target)
        and TargetChoice.parse({"target": request.target})
    )
    result = tested(sources, request)
    if named and result.info._capture.is_users_firmware:
        settings = with_waivers_of(named.resolved_target, result.info.settings)
        result = replace(result, info=replace(result.info, settings=settings))
    result = with_coverage(replayed(result))
    return as_in_the_file(with_blame(result) if request.blame else result)


def tested(sources: Sources, request: TvlaRequest) -> TvlaResult:
    if (path := statistics_file(sources)) is None:
        with borrowed(sources, request) as traces:
            regroup = None
            if request.specific and (column := column_in(request.specific)) is not None:
                model = choose(traces, ColumnOptions.within(request, columns=[column]))
                regroup = by_column(request.specific, model)
            options = with_own_points(TvlaOptions.within(request), traces)
            return tvla(traces, options, request.engine, request.groups, regroup)
    require_no_reading(path, request)
    assessment = sums_file.load(path, TvlaOptions.within(request))
    result = assessment.result()
    notes = unfinished(path.name, assessment.count, assessment.info._capture.planned_traces)
    return replace(result, warnings=notes + result.warnings)
