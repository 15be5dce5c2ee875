"""The tables and figures of a TVLA."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from masklab.assess.results import NONE_DETECTED, WAIVED, Finding, OrderTest, TvlaResult
from masklab.reporting.canvas import (
    CURVE,
    HALF,
    LIMIT,
    MODEL,
    THRESHOLD,
    WIDE,
    cleaned,
    drawable,
    mark_regions,
    origin,
    panels,
    plot_samples,
    sample_limits,
)
from masklab.reporting.presentation import NamedFigure, NamedTable, figures_of, tables_of
from masklab.reporting.table import Table, notes_table, without_empty_columns
from masklab.stats.inputs import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN_FINDINGS = 8
SHOWN_CALLERS = 3
CODE_CHECK = "path, addresses, RNG"
#: Few shades keep an image of noise small.
PAIR_PIXELS, PAIR_SHADES = 400, 8


@tables_of.register(TvlaResult)
def _tables(result: TvlaResult) -> Iterator[NamedTable]:
    yield NamedTable("tests", tests_table(result))
    yield NamedTable("findings", findings_table(result))
    if result.set_apart:
        yield NamedTable("set_apart", set_apart_table(result))
    yield NamedTable(
        "notes", notes_table(cleaned(result.info), *result.warnings, covered(result), result.caveat)
    )


@figures_of.register(TvlaResult)
def _figures(result: TvlaResult) -> Iterator[NamedFigure]:
    draw = partial(draw_t_curves, result)
    yield NamedFigure("t", "t at each sample, with regions and threshold", draw)
    if len(result.history):
        draw = partial(draw_t_against_traces, result)
        yield NamedFigure("growth", "Largest t against trace count", draw, in_notebook=False)
    if result.bivariate_t is not None:
        yield NamedFigure("pairs", "t of each pair of samples", partial(draw_t_of_pairs, result))
    if len(result.drift) > 1:
        draw = partial(draw_drift, result)
        yield NamedFigure("drift", "Drift in mean and variance", draw, in_notebook=False)


def covered(result: TvlaResult) -> str | None:
    return f"The test covers {result.coverage}." if result.coverage else None


def tests_table(result: TvlaResult) -> Table:
    rows = [
        {
            "test": test.label,
            "max |t|": test.max_t,
            "sample": test.sample,
            "threshold": test.threshold,
            "two halves at 4.5": test.two_halves,
            "verdict": test.verdict,
            "would catch": test.detectable_effect if test.verdict == NONE_DETECTED else None,
            "reason": test.reason,
        }
        for test in result.tests
    ]
    if result._code_verdict:
        rows.append({"test": CODE_CHECK, "verdict": result._code_verdict})
    title = "{:,} and {:,} traces of {:,} samples".format(*result.counts, result.t.shape[1])
    return without_empty_columns(
        rows, f"{title}, origin {result.info.origin}, alpha {result.alpha:g}"
    )


def route(finding: Finding) -> list[str]:
    """Say how the code came to a finding's instruction: its macro, then its nearest callers."""
    steps = [f"in macro at {finding.macro}"] if finding.macro else []
    if finding.library:
        steps.append(f"inside {finding.library.symbol or finding.library}")
    for index, caller in enumerate(finding.callers[:SHOWN_CALLERS]):
        steps.append(f"from {caller}" if index else f"called from {caller}")
    if further := finding.callers[SHOWN_CALLERS:]:
        steps[-1] += f" and {len(further)} more"
    return steps


def meeting_shares(finding: Finding) -> str | None:
    return finding.shares and "{} and {}".format(*finding.shares)


def findings_table(result: TvlaResult, *, with_routes: bool = True) -> Table:
    rows = [
        {
            "|t|": finding.t,
            "order": finding.t and (finding.order or "χ²"),
            "sample": finding.sample,
            "region": finding.region,
            "line": finding.where,
            "instruction": finding.instruction,
            "component": finding.cause,
            "shares": meeting_shares(finding),
            "meets": finding.earlier and f"{finding.earlier.instruction} ({finding.earlier})",
            "reached": ", ".join(route(finding)) if with_routes else None,
        }
        for finding in result.findings[:SHOWN_FINDINGS]
    ]
    return without_empty_columns(
        rows, f"The strongest leaks: {len(rows)} of {len(result.findings)}"
    )


def set_apart_table(result: TvlaResult, most: int | None = None) -> Table:
    """Waived leaks come first, and are never left out."""
    waived = [each for each in result.set_apart if each.kind == WAIVED]
    others = [each for each in result.set_apart if each.kind != WAIVED]
    rows = [
        {
            "kind": each.kind,
            "|t|": each.t,
            "line": each.where,
            "instruction": each.instruction,
            "what": each.cause,
            "reason": each.reason,
        }
        for each in waived + others[:most]
    ]
    return without_empty_columns(
        rows, f"Not counted as leaks: {len(rows)} of {len(result.set_apart)}"
    )


def curves_by_sample(result: TvlaResult) -> list[tuple[Floats, OrderTest]]:
    both = zip(result.curves, result.tests, strict=True)
    return [(curve, test) for curve, test in both if test.kind in ("univariate", "chi2")]


def draw_t_curves(result: TvlaResult) -> Figure:
    from matplotlib.lines import Line2D

    samples, shown = result.t.shape[1], curves_by_sample(result)
    figure, axes = panels(WIDE, 0.9 + 1.5 * len(shown), len(shown))
    mark_regions(axes, result.info)
    for panel, (curve, test) in zip(axes, shown, strict=True):
        plot_samples(panel, drawable(curve, test.threshold), result.info, color=CURVE, lw=0.7)
        is_signed = test.kind != "chi2"
        for sign in (1, -1) if is_signed else (1,):
            panel.axhline(sign * test.threshold, color=LIMIT, lw=0.9, ls="--", label=THRESHOLD)
        label = f"t, {test.label}" if is_signed else "χ², as |t|"
        panel.set(ylabel=label, xlim=sample_limits(result.info, samples))
    threshold = result.tests[0].threshold
    if result.simulated_t is not None:
        for panel, curve in zip(axes, result.simulated_t, strict=False):
            model = plot_samples(
                panel,
                drawable(curve, threshold),
                result.info,
                color=MODEL,
                lw=2,
                alpha=0.7,
                zorder=1.5,
            )
        figure.legend(
            [Line2D([], [], color=CURVE), model],
            ["measured", "simulated"],
            loc="outside lower right",
            ncols=2,
            frameon=False,
        )
    axes[-1].set_xlabel(f"sample ({origin(result.info)}; dashed: threshold ±{threshold:.2f})")
    return figure


def draw_t_of_pairs(result: TvlaResult) -> Figure:
    assert result.bivariate_t is not None
    limit, samples = result.tests[-1].threshold, len(result.bivariate_t)
    strength = np.abs(drawable(result.bivariate_t, limit))
    starts = np.arange(0, samples, -(-samples // PAIR_PIXELS))
    pooled = np.maximum.reduceat(np.maximum.reduceat(strength, starts, 0), starts, 1)
    first, end = sample_limits(result.info, samples + 1)
    figure, (panel,) = panels(HALF, 3.8)
    image = panel.imshow(
        pooled,
        cmap="Blues",
        vmin=0,
        vmax=limit,
        extent=(first, end, end, first),
        interpolation="none",
    )
    image.set_cmap(image.get_cmap().resampled(PAIR_SHADES).with_extremes(over=LIMIT))
    figure.colorbar(image, extend="max", label="bivariate |t|; red: over the threshold")
    panel.set(xlabel=f"second sample ({origin(result.info)})", ylabel="first sample")
    return figure


def draw_t_against_traces(result: TvlaResult) -> Figure:
    figure, (panel,) = panels(HALF, 3)
    counts, limits, *peaks = result.history.T
    for test, peak in zip(result.tests, peaks, strict=True):
        panel.plot(counts, drawable(peak, test.threshold), marker=".", label=test.label)
    panel.plot(counts, limits, color="0.15", lw=0.9, ls="--", marker="_", label="threshold")
    panel.set(xscale="log", xlabel=origin(result.info), ylabel="largest |t|", ylim=(0, None))
    panel.legend(frameon=False, fontsize=8)
    return figure


def draw_drift(result: TvlaResult) -> Figure:
    figure, axes = panels(HALF, 3, rows=2)
    counts, times, means, variances = result.drift.T
    for panel, values, name in zip(
        axes, (means, variances), ("mean code", "variance"), strict=True
    ):
        panel.plot(counts, values, color=CURVE, lw=0.8, marker=".", markersize=3)
        panel.set_ylabel(name)
        panel.ticklabel_format(axis="y", useOffset=False)
    seconds = times[-1] - times[0]
    lasted = f"{seconds / 3600:.1f} h" if seconds > 3600 else f"{seconds:.0f} s"
    axes[-1].set_xlabel(origin(result.info) + (f", over {lasted}" if seconds >= 1 else ""))
    return figure
