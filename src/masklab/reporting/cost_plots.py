"""Figures that compare the runs of a campaign by their cost."""

import itertools
import math
import re
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from masklab.attack.results import Disclosure
from masklab.reporting.canvas import BAND, WIDE, origin, panels
from masklab.reporting.model import MEASURES, Report

#: One fewer than the colours, so that no pair of them soon comes again.
MARKERS = "os^vDPX<>"


def _styles(names: list[str]) -> dict[str, dict[str, Any]]:
    """A colour for each family of ciphers, if there are several, and a marker for each member."""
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


def costs(report: Report) -> Figure:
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


def security(report: Report) -> Figure:
    """Only what the attack broke. No line joins the points, since none may be drawn further."""
    series: dict[str, list[Disclosure]] = {}
    for run in report.runs:
        if run.disclosure and run.disclosure.attacked:
            series.setdefault(run.series, []).append(run.disclosure)
    figure, (panel,) = panels(WIDE, 4)
    for (name, points), marker in zip(series.items(), itertools.cycle(MARKERS)):
        places = [(point.cycles, point.attacked or 0) for point in points]
        (dots,) = panel.plot(*np.transpose(places), ls="", marker=marker, ms=6, label=name)
        for point, place in zip(points, places, strict=True):
            panel.annotate(
                str(point.shares),
                place,
                (-5, 4),
                textcoords="offset points",
                ha="right",
                fontsize=8,
                color=dots.get_color(),
            )
    panel.set(
        ylabel=f"{origin(report.runs[0].info)} that were enough",
        xlabel="cycles for a block (modelled); labels: shares",
        title="Templates on the first linear layer. Better attacks take fewer traces.",
    )
    if series:
        panel.set(xscale="log", yscale="log")
        panel.margins(0.08)
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=8)
    else:
        panel.set(xticks=[], yticks=[])
        panel.text(0.5, 0.5, "It broke no run.", transform=panel.transAxes, ha="center")
    panel.grid(axis="y", color=BAND)
    return figure
