"""Joins the reports of several campaigns into one."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from pathlib import Path

from masklab.campaign.judging import CLAIM_OPTIONS, evidence_of
from masklab.reporting import Report, Run
from masklab.verification.claims import Claim, judge
from masklab.verification.results import VerifyResult


def merged(reports: list[Report], title: str, folder: Path) -> Report:
    """Each name gets that of its folder in front, since it says only what its own campaign
    swept."""
    if len(reports) == 1:
        return replace(reports[0], title=title, folder=folder)
    labelled = dict(zip(_labels([each.folder for each in reports]), reports, strict=True))
    claims = dict(_judged_together(labelled))
    whole = Report(title, folder, [], [])
    for label, report in labelled.items():
        for run in report.runs:
            names = f"{label}: {run.name}", f"{label}: {run.series}"
            claim = claims.get((label, run.claim))
            whole.runs.append(replace(run, name=names[0], series=names[1], claim=claim))
        whole.controls.extend(replace(c, run=f"{label}: {c.run}") for c in report.controls)
        whole.costs.extend(replace(c, series=f"{label}: {c.series}") for c in report.costs)
        whole.notes.extend(f"{label}: {note}" for note in report.notes)
    return whole


def _labels(folders: list[Path]) -> list[str]:
    """Their paths from the folder that holds them all."""
    paths = [folder.resolve() for folder in folders]
    above = os.path.commonpath([path.parent for path in paths])
    return [path.relative_to(above).as_posix() for path in paths]


def _subject(claim: Claim, runs: list[Run]) -> Hashable:
    """Two claims are one only if they are about the very same binary, seen in the same way."""
    settings = [
        repr(runs[0].info.settings.get(name)) for name in sorted(CLAIM_OPTIONS - {"region"})
    ]
    return frozenset(run.info.elf for run in runs), claim.order, claim._region, *settings


def _weight(proof: VerifyResult) -> tuple[float, int]:
    """The fewest probes that leak say most, and after them the highest order that is proved."""
    return -len(proof.witness) if proof.witness else -float("inf"), proof.order_at_least


def _judged_together(
    reports: dict[str, Report],
) -> Iterator[tuple[tuple[str, Claim | None], Claim]]:
    """A claim that held in one campaign must not pass beside another that breaks it."""
    alike = defaultdict[Hashable, dict[tuple[str, Claim], list[Run]]](dict)
    for label, report in reports.items():
        for claim in report._claims:
            runs = report._runs_of(claim)
            alike[_subject(claim, runs)][label, claim] = runs
    for by_source in alike.values():
        runs = [run for some in by_source.values() for run in some]
        proof = max((run.proof for run in runs if run.proof), key=_weight, default=None)
        labels, (first, *_) = zip(*by_source, strict=True)
        name = f"{', '.join(dict.fromkeys(labels))}: {first._firmware}"
        claim = judge(name, first.order, first._shares, first._region, evidence_of(runs, proof))
        yield from ((source, claim) for source in by_source)
