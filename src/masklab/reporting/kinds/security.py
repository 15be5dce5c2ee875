"""The traces that the worst-case attack takes on a report's runs. Attacks that succeeded, attacks
that failed and estimates never look alike."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from masklab.attacks.results import Disclosure
from masklab.reporting.canvas import BAND, HALF, WIDE, panels
from masklab.reporting.presentation import NamedFigure, NamedTable
from masklab.reporting.report import Report
from masklab.reporting.table import Table, without_empty_columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: An estimate above 10 to this is shown as no more than that: no lab takes so many traces, and a
#: better attack than ours is by then likelier than the figure.
HIGHEST_POWER = 12
MOST_PANELS = 3
#: For each way of knowing: its name, and how it is drawn.
SUCCEEDED: dict[str, Any] = {"label": "attack found the key", "marker": "o", "ms": 5.5, "ls": ""}
FAILED: dict[str, Any] = {
    "label": "attack failed with so many",
    "marker": "^",
    "mfc": "none",
    "ls": "",
}
ESTIMATED: dict[str, Any] = {"label": "estimate, errs low", "marker": "_", "ls": ":", "lw": 1.2}
AXES = {"shares": "shares", "cycles": "cycles for a block (modelled)"}

#: By the name of the firmware, and in each by rising share count.
Series = dict[str, list[Disclosure]]


def _by_noise(report: Report) -> dict[float, Series]:
    found: dict[float, Series] = {}
    for run in report.runs:
        if point := run.disclosure:
            name = ", ".join(
                part for part in run.series.split(", ") if not part.startswith("noise ")
            )
            found.setdefault(point.noise, {}).setdefault(name, []).append(point)
    for points in (points for series in found.values() for points in series.values()):
        points.sort(key=lambda point: point.shares)
    return dict(sorted(found.items()))


def estimate_text(point: Disclosure) -> str | None:
    if point.log10_predicted is None:
        return None
    if point.log10_predicted > HIGHEST_POWER:
        return f"over 1e{HIGHEST_POWER}"
    count = float(f"{10**point.log10_predicted:.2g}")
    return f"{count:,.0f}" if count < 1e6 else f"{count:.0e}".replace("e+0", "e").replace("e+", "e")


def tables(report: Report) -> Iterator[NamedTable]:
    rows = [
        {
            "series": run.series,
            "shares": point.shares,
            "cycles": point.cycles,
            "noise": point.noise,
            "SNR": point.snr,
            "bits learnt of a share's bit": point.perceived_information,
            "bits on a multiplied share": point.share_information,
            "method": point.method,
            "traces, by the attack": point.attacked,
            "attack failed with": point.failed_with,
            "traces, estimated": estimate_text(point),
        }
        for run in report.runs
        if (point := run.disclosure)
    ]
    title = "Simulated traces that give the key half of the time, and modelled cycles"
    yield NamedTable("security", Table(rows, title))
    noises: list[dict[str, object]] = [
        {"series": name, "shares": point.shares}
        | {f"withstands {count:,}": noise for count, noise in point.least_noise.items()}
        for name, points in _one_noise(report).items()
        for point in points
        if point.least_noise
    ]
    title = "The least noise, in bits, that withstands so many simulated traces: estimates"
    yield NamedTable("least_noise", without_empty_columns(noises, title))


def _one_noise(report: Report) -> Series:
    return next(iter(_by_noise(report).values()), {})


def figures(report: Report) -> Iterator[NamedFigure]:
    if not (series := _one_noise(report)):
        return
    for name, axis in ("security_by_shares", "shares"), ("security", "cycles"):
        description = f"Traces that the worst-case attack takes, against {axis}"
        yield NamedFigure(name, description, partial(draw_traces, report, axis))
    if any(point.share_information for points in series.values() for point in points):
        description = "Information that a trace holds on one share, against shares"
        yield NamedFigure("share_information", description, partial(draw_information, report))
    if any(point.least_noise for points in series.values() for point in points):
        description = "The least noise that withstands so many traces, against shares"
        yield NamedFigure("least_noise", description, partial(draw_least_noise, report))


def _colours(report: Report) -> dict[str, str]:
    names = dict.fromkeys(name for series in _by_noise(report).values() for name in series)
    return {name: f"C{number}" for number, name in enumerate(names)}


def _noise_title(noise: float, series: Series) -> str:
    ratios = sorted(point.snr for points in series.values() for point in points if point.snr)
    if not ratios:
        return f"noise {noise:g}"
    low, high = (f"{float(f'{ratio:.2g}'):g}" for ratio in (ratios[0], ratios[-1]))
    return f"noise {noise:g}, SNR {low if low == high else f'{low} to {high}'}"


def _share_axis(panel: Axes) -> None:
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter("{x:g}")
    panel.set_xlabel(AXES["shares"])


def _legend(figure: Figure, colours: dict[str, str], *ways: dict[str, Any]) -> None:
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], color=colour, lw=4, label=name) for name, colour in colours.items()]
    handles += [Line2D([], [], color="0.25", **way) for way in ways]
    figure.legend(
        handles=handles,
        loc="outside lower center",
        ncols=3 if ways else 2,
        frameon=False,
        fontsize=8,
    )


def draw_traces(report: Report, axis: str) -> Figure:
    by_noise, colours = _by_noise(report), _colours(report)
    rows = math.ceil(len(by_noise) / MOST_PANELS)
    figure, axes = panels(WIDE, 1.2 + 3 * rows, rows, min(len(by_noise), MOST_PANELS))
    for panel in axes[len(by_noise) :]:
        panel.set_visible(False)
    for panel, (noise, series) in zip(axes, by_noise.items(), strict=False):
        for number, (name, points) in enumerate(series.items()):
            # Firmware that is the same at few shares would otherwise hide each other.
            nudge = 1.05 ** (number - (len(series) - 1) / 2) if axis == "shares" else 1
            places = [nudge * getattr(point, axis) for point in points]
            powers = (point.log10_predicted for point in points)
            estimates = [None if p is None else 10 ** min(p, 2 * HIGHEST_POWER) for p in powers]
            for way, counts in (
                (ESTIMATED, estimates),
                (SUCCEEDED, [point.attacked for point in points]),
                (FAILED, [point.failed_with for point in points]),
            ):
                panel.plot(
                    places, [count or math.nan for count in counts], color=colours[name], **way
                )
        panel.set(xscale="log", yscale="log", ylim=(0.5, 10**HIGHEST_POWER), xlabel=AXES[axis])
        panel.set_title(_noise_title(noise, series), fontsize=9)
        panel.grid(axis="y", color=BAND)
        if axis == "shares":
            _share_axis(panel)
    for panel in axes[::MOST_PANELS]:
        panel.set_ylabel("simulated traces")
    _legend(figure, colours, SUCCEEDED, FAILED, ESTIMATED)
    return figure


def draw_information(report: Report) -> Figure:
    (noise, series), *_ = _by_noise(report).items()
    figure, (panel,) = panels(HALF, 3.6)
    for name, points in series.items():
        bits = [point.share_information or math.nan for point in points]
        panel.plot(
            [point.shares for point in points], bits, marker=".", color=_colours(report)[name]
        )
    panel.axhline(32, color="0.5", lw=0.8, ls="--")
    panel.annotate(
        "a whole word", (0.02, 32), xycoords=("axes fraction", "data"), va="bottom", fontsize=8
    )
    panel.set(ylabel="bits on one share\nfrom its products, modelled", ylim=(0, None))
    panel.set_title(_noise_title(noise, series), fontsize=9)
    _share_axis(panel)
    _legend(figure, _colours(report))
    return figure


def draw_least_noise(report: Report) -> Figure:
    series = {
        name: [p for p in points if p.least_noise] for name, points in _one_noise(report).items()
    }
    counts = next(point.least_noise for points in series.values() for point in points)
    figure, axes = panels(WIDE, 3.8, columns=len(counts))
    for panel, count in zip(axes, counts, strict=True):
        for number, (name, points) in enumerate(series.items()):
            nudge = 1.05 ** (number - (len(series) - 1) / 2)
            noises = [point.least_noise[count] or math.nan for point in points]
            style: Any = ESTIMATED | {"color": _colours(report)[name], "marker": "."}
            panel.plot([nudge * point.shares for point in points], noises, **style)
        panel.set_yscale("log")
        panel.yaxis.set_major_formatter("{x:g}")
        panel.set_title(
            f"to withstand {count:,} simulated {'traces' if count > 1 else 'trace'}", fontsize=9
        )
        panel.grid(axis="y", color=BAND)
        _share_axis(panel)
    lows, highs = zip(*(panel.get_ylim() for panel in axes), strict=True)
    for panel in axes:
        panel.set_ylim(min(lows), max(highs))
    axes[0].set_ylabel("least noise in bits, estimated")
    _legend(figure, _colours(report), ESTIMATED | {"label": "estimate, errs high", "marker": "."})
    return figure
