"""A report from files or campaign folders that exist already, side by side."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import Field

from masklab.assess.groups import NoGroupsError
from masklab.assess.overlay import with_simulated_t
from masklab.assess.run_tvla import TvlaRequest, tvla_of
from masklab.assess.test_suite import TvlaOptions
from masklab.attacks.run_attacks import CpaRequest, cpa_of
from masklab.campaign.folder import MANIFEST
from masklab.campaign.merging import merged
from masklab.errors import InputError
from masklab.files import refuse_existing
from masklab.reporting import PRODUCTS, Report, Run, archive, write
from masklab.traces.opening import Source, Sources, as_list, name_of, path_of


class ReportRequest(TvlaRequest):
    overlay: bool = Field(False, description="Lay measured t-curves over the emulator's.")
    title: str = Field("Comparison", description="The report's heading.")

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        """Whether a model has an effect shows only once the files are read."""
        return (each for each in super()._idle_options() if "model" not in each[0])


def compare(sources: Sources, out: Path | None, request: ReportRequest) -> Report:
    """Without `out`, one folder is reopened and nothing is written."""
    listed = as_list(sources)
    folders = [path for path in map(path_of, listed) if path and _holds_report(path)]
    if folders and len(folders) < len(listed):
        raise InputError(
            f"{folders[0]} holds a report, and is given beside traces. First report on the "
            "traces alone, and then give both folders."
        )
    if out is None:
        if len(folders) != 1:
            raise InputError("Name a folder for the new report, as in --out comparison.")
        return _of_folders(folders, folders[0], request)
    for product in PRODUCTS:
        refuse_existing(out / product, "Choose another --out, or delete it.")
    report = _of_folders(folders, out, request) if folders else _of_files(listed, out, request)
    write(report, replace=False)
    return report


def _holds_report(path: Path) -> bool:
    """A folder of traces may have a report of its own beside them, and is still read as traces."""
    is_finished = all((path / name).is_file() for name in PRODUCTS)
    has_only_that = is_finished and {each.name for each in path.glob("[!.]*")} == set(PRODUCTS)
    return (path / MANIFEST).is_file() or has_only_that


def _of_folders(folders: list[Path], out: Path, request: ReportRequest) -> Report:
    if given := sorted(request.model_fields_set - {"title"}):
        raise InputError(
            f"A folder's results are shown as they are, so '{given[0]}' cannot apply. Drop it. "
            "To analyse anew, give the files in its folder data."
        )
    reports = list(map(archive.load, {folder.resolve(): folder for folder in folders}.values()))
    keeps_title = len(reports) == 1 and not request.model_fields_set
    return merged(reports, reports[0].title if keeps_title else request.title, out)


def _of_files(listed: list[Source], out: Path, request: ReportRequest) -> Report:
    names = list(map(name_of, listed))
    runs = [
        _analyse(item, name if names.count(name) == 1 else f"{name} ({index})", request)
        for index, (item, name) in enumerate(zip(listed, names, strict=True), start=1)
    ]
    return Report(request.title, out, runs, controls=[], notes=_idle(request, runs))


def _idle(request: ReportRequest, runs: list[Run]) -> list[str]:
    """Which options have an effect shows only once the files are read."""
    tests = [run.tvla for run in runs if run.tvla]
    idle: list[tuple[Iterable[str], str]] = []
    if not tests:
        idle.append((TvlaOptions.model_fields, "on files without groups, which are attacked"))
    if len(tests) == len(runs) and not request.specific:
        idle.append((["target", "model"], "on files with groups, which are not attacked"))
    if all(test.simulated_t is None for test in tests):
        idle.append((["overlay"], "without measured traces that hold their firmware"))
    return request.without_effect(idle)


def _analyse(source: Source, name: str, request: ReportRequest) -> Run:
    try:
        return _test_or_attack(source, name, request)
    except InputError as error:
        # Among several files, an error that names none leaves the user to guess.
        label = str(path_of(source) or name)
        if label not in str(error):
            error.args = (f"{label}: {error}",)
        raise


def _test_or_attack(source: Source, name: str, request: ReportRequest) -> Run:
    """TVLA where the traces have groups, and CPA where they have none."""
    try:
        result = tvla_of(source, TvlaRequest.within(request))
        return Run(name, with_simulated_t(result) if request.overlay else result, None)
    except NoGroupsError:
        return Run(name, None, cpa_of(source, CpaRequest.within(request, order=None)))
