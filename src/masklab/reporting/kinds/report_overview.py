"""The tables and figures that compare the runs of a report, and those of a single run."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from masklab.assess.coverage import LIMIT
from masklab.attacks.known_breaks import one_trace_warning
from masklab.reporting.canvas import BAND, WIDE, panels
from masklab.reporting.kinds import security
from masklab.reporting.kinds.tvla_result import CODE_CHECK, meeting_shares
from masklab.reporting.presentation import NamedFigure, NamedTable, figures_of, tables_of
from masklab.reporting.report import EXPECTED, MEASURES, Report, Run
from masklab.reporting.table import Table, notes_table, without_empty_columns
from masklab.verification.claims import BROKEN, Claim

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: There is one marker fewer than there are colours, so that no pair of them soon comes again.
MARKERS = "os^vDPX<>"


@tables_of.register(Run)
def _tables_of_run(run: Run) -> Iterator[NamedTable]:
    yield NamedTable("steps", steps_table(run))
    yield from tables_of(run.tvla)
    yield from tables_of(run.cpa)


@figures_of.register(Run)
def _figures_of_run(run: Run) -> Iterator[NamedFigure]:
    yield from figures_of(run.tvla)
    yield from figures_of(run.cpa)


@tables_of.register(Report)
def _tables(report: Report) -> Iterator[NamedTable]:
    yield NamedTable("claims", claims_table(report))
    yield NamedTable("verdicts", verdicts_table(report))
    yield NamedTable("controls", controls_table(report), in_notebook=False)
    yield from security.tables(report)
    for measure, table in cost_tables(report).items():
        yield NamedTable(measure, table)
    yield NamedTable("notes", notes_table(*caveats(report), *report.warnings))


@figures_of.register(Report)
def _figures(report: Report) -> Iterator[NamedFigure]:
    yield from security.figures(report)
    if len({point.shares for point in report.costs}) > 1:
        description = "Cycles, ANDs, random words, RAM and code against share count"
        yield NamedFigure("costs", description, partial(draw_costs, report))


def claims_table(report: Report) -> Table:
    rows = ({"status": claim._label, "claim": claim.sentence} for claim in report._claims)
    return Table(rows, "Claims")


def digest(report: Report, claim: Claim) -> str:
    """What was tested, the worst line, and the fewest traces that are known to give the key."""
    runs = report._runs_of(claim)
    capture, tests = runs[0].info._capture, [run.tvla for run in runs if run.tvla]
    model = runs[0].info.settings.get("leakage") if runs[0].info.origin == "simulated" else None
    parts = [] if capture.is_users_firmware else [f"gadget {capture.gadget}"]
    parts.append(f"{model} model" if model else f"{runs[0].info.origin} traces")
    leaks = [
        each
        for test in tests
        for each in test.findings
        if not (each.t and each.order and claim._expects_order(each.order)) or capture.plants_shares
    ]
    leaks += [each for run in runs if run.proof for each in run.proof.findings]
    if claim.status == BROKEN and (lines := [each.where for each in leaks if each.where]):
        parts.append(f"worst line {lines[0]}")
    breaks = [
        (run.cpa.traces, f"CPA of order {run.cpa.order}")
        for run in runs
        if run.cpa and run.cpa._gives_key
    ]
    breaks += [
        (run.disclosure.attacked, "the worst-case attack")
        for run in runs
        if run.disclosure and run.disclosure.attacked
    ]
    if breaks:
        traces, attack = min(breaks)
        parts.append(f"{traces:,} trace{'s' * (traces > 1)} gave the key, by {attack}")
    elif one_trace_warning(capture.target, capture.gadget, capture.shares):
        parts.append("one simulated trace is known to give a key with this gadget")
    elif any(run.cpa or run.disclosure for run in runs):
        parts.append("no attack here gave the key, though a better one may")
    else:
        parts.append("not attacked")
    return " · ".join(parts)


def verdicts_table(report: Report, *, against_claims: bool = False) -> Table:
    """What a claim allows is marked in its cell if `against_claims`, and else in a column."""

    def row(run: Run) -> dict[str, object]:
        tests = run.tvla.tests if run.tvla else ()
        remark = ", as expected" if against_claims and run._is_attack_expected else ""
        expected = [test.label for test in tests if run._shown(test) == EXPECTED]
        expected += ["CPA"] if run._is_attack_expected else []
        return {
            "run": run.name,
            "origin": run.info.origin,
            **dict.fromkeys(report.test_labels),
            **{test.label: run._shown(test) if against_claims else test.verdict for test in tests},
            CODE_CHECK: run.tvla and run.tvla._code_verdict,
            "CPA": run.cpa and run.cpa._outcome + remark,
            "expected leaks": None if against_claims else ", ".join(expected),
        }

    return without_empty_columns(map(row, report.runs), report.title)


def steps_table(run: Run) -> Table:
    rows = (
        {
            "step": region,
            "max |t|": step.tests[0].max_t,
            "threshold": step.tests[0].threshold,
            "verdict": step.verdict,
            "instructions covered": step.coverage and step.coverage.covered,
            "line": step.findings[0].where if step.findings else None,
            "shares": meeting_shares(step.findings[0]) if step.findings else None,
        }
        for region, step in (run.walk.steps.items() if run.walk else ())
    )
    return without_empty_columns(rows, walked(run) or "")


def walked(run: Run) -> str | None:
    if not (run.walk and run.walk.coverage):
        return None
    count = len(run.walk.steps)
    steps = "One step covers" if count == 1 else f"{count} steps cover"
    return f"{steps} {run.walk.coverage}"


def controls_table(report: Report) -> Table:
    rows = (
        {
            "control": control.kind,
            "setup of": control.run,
            "origin": control.tvla.info.origin,
            "traces": sum(control.tvla.counts),
            "must leak": control.must_leak,
            "max |t|": control.tvla.tests[0].max_t,
            "passed": control.passed,
        }
        for control in report.controls
    )
    return Table(rows, "Controls")


def cost_tables(report: Report) -> dict[str, Table]:
    """Make a table for each measure, with a column for each share count."""
    share_counts = sorted({point.shares for point in report.costs})
    columns = dict.fromkeys(f"d = {shares}" for shares in share_counts)
    tables = {}
    for measure, label in MEASURES.items():
        rows = (
            {"firmware": name}
            | columns
            | {f"d = {point.shares}": point._measures[measure] for point in points}
            for name, points in report._cost_series.items()
        )
        source = report._cost_origin if measure.startswith("cycles") else "modelled"
        tables[measure] = Table(rows, f"{label[0].upper()}{label[1:]} ({source})")
    return tables


def caveats(report: Report) -> list[str]:
    failures = [f"Inconclusive: {c.failure}." for c in report.controls if not c.passed]
    # A walk has overcome the limit of a single test with planted shares.
    said = (
        run.tvla.caveat.removeprefix(LIMIT if run.walk else "").strip()
        for run in report.runs
        if run.tvla and run.tvla.caveat
    )
    captures = (run.info._capture for run in report.runs)
    breaks = (one_trace_warning(c.target, c.gadget, c.shares) for c in captures)
    return [*failures, *filter(None, dict.fromkeys([*said, *breaks]))]


def _styles(names: list[str]) -> dict[str, dict[str, Any]]:
    """Give each family of ciphers a colour, if there are several, and each member a marker."""
    from matplotlib import colormaps

    families: dict[str, list[str]] = {}
    for name in names:
        families.setdefault(re.split("[^a-z]", name)[0], []).append(name)
    groups = families.values() if len(families) > 1 else [[name] for name in names]
    markers = itertools.cycle(MARKERS)
    return {
        name: {"color": colormaps["tab10"](index % 10), "marker": next(markers)}
        for index, group in enumerate(groups)
        for name in group
    }


def draw_costs(report: Report) -> Figure:
    from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

    series = report._cost_series
    figure, axes = panels(WIDE, 6 + 0.04 * len(series), rows=2, columns=3)
    styles, shares = _styles(list(series)), sorted({point.shares for point in report.costs})
    for panel, (measure, label) in zip(axes, MEASURES.items(), strict=True):
        for name, points in series.items():
            # A count of zero has no place on this scale.
            values = [point._measures[measure] or math.nan for point in points]
            panel.plot(
                [point.shares for point in points],
                values,
                lw=0.9,
                ms=4,
                mfc="none",
                label=name,
                **styles[name],
            )
        has_values = any(point._measures[measure] for point in report.costs)
        panel.set(xscale="log", yscale="log" if has_values else "linear", title=label)
        panel.set_xticks(shares, map(str, shares))
        panel.set_xticks([], minor=True)
        panel.grid(color=BAND)
        panel.yaxis.set_major_formatter(EngFormatter(sep=""))
        low, high = panel.get_ylim()
        if not has_values:
            panel.set_yticks([])
            panel.text(0.5, 0.5, "none", transform=panel.transAxes, ha="center", color="0.35")
        elif high < 100 * low:
            panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        panel.yaxis.set_minor_formatter(NullFormatter())
    axes[-2].set_xlabel(f"shares (cycles are {report._cost_origin})")
    figure.legend(
        *axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=5 if max(map(len, series)) < 22 else 3,
        frameon=False,
    )
    return figure
