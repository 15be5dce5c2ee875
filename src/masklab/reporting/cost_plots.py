"""Figures that compare the runs of a campaign by their cost."""

import itertools
import math
import re
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from masklab.attack.results import Disclosure
from masklab.reporting.canvas import BAND, WIDE, origin, panels
from masklab.reporting.model import MEASURES, Report

BRUTE_FORCE = 128 * math.log10(2)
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
    series: dict[str, list[Disclosure]] = {}
    for run in report.runs:
        if run.disclosure:
            series.setdefault(run.series, []).append(run.disclosure)
    figure, (panel,) = panels(WIDE, 5)
    for name, points in series.items():
        known = sorted(
            (point.cycles, point.shares, point.log10_predicted)
            for point in points
            if point.log10_predicted is not None
        )
        cycles, heights = (
            [point[0] for point in known],
            [min(point[2], BRUTE_FORCE) for point in known],
        )
        (line,) = panel.plot(
            cycles, heights, ls="--", lw=1, marker="o", mfc="white", ms=5, label=name
        )
        attacked = [(point.cycles, np.log10(point.attacked)) for point in points if point.attacked]
        panel.plot(
            *np.reshape(attacked, (-1, 2)).T,
            ls="",
            marker="x",
            ms=7,
            mew=1.6,
            color=line.get_color(),
        )
        for index, (x, y) in enumerate(zip(cycles, heights, strict=True)):
            if index == 0 or min(heights[index - 1], y) < BRUTE_FORCE:
                panel.annotate(
                    str(known[index][1]),
                    (x, y),
                    (-4, 5),
                    textcoords="offset points",
                    ha="right",
                    fontsize=8,
                    color=line.get_color(),
                )
    panel.axhline(BRUTE_FORCE, color="0.5", lw=0.8)
    panel.text(
        0.005,
        BRUTE_FORCE,
        "2¹²⁸: guessing the key",
        transform=panel.get_yaxis_transform(),
        va="bottom",
        clip_on=True,
        fontsize=8,
        color="0.35",
    )
    # The first few decades are where a choice is made; the scale gives them room.
    panel.set_yscale("symlog", linthresh=10, linscale=1.5)
    highest = max(point.log10_predicted or 0 for points in series.values() for point in points)
    powers = [0, 2, 4, 6, 8, 10, 15, 20, 30]
    panel.set_yticks(powers, [f"$10^{{{power}}}$" for power in powers])
    panel.set(
        xscale="log",
        ylim=(-0.4, 50 if highest > 10 else highest + 2),
        ylabel=f"{origin(report.runs[0].info)} to disclosure",
        xlabel="cycles for a block (modelled); labels: shares",
    )
    kinds = [
        Line2D([], [], color="0.3", ls="", marker="x", label="by the profiled attack"),
        Line2D(
            [],
            [],
            color="0.3",
            ls="--",
            lw=1,
            marker="o",
            mfc="white",
            label="extrapolated: an upper bound",
        ),
    ]
    figure.legend(
        handles=[*panel.get_legend_handles_labels()[0], *kinds],
        loc="outside lower center",
        ncols=3,
        frameon=False,
        fontsize=8,
    )
    panel.grid(axis="y", color=BAND)
    return figure
