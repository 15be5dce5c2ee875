"""What CPA shows of each column: its table, and its correlation against sample and trace count."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from masklab.attacks.results import AttackResult, Column, CpaResult, Guess
from masklab.reporting.canvas import CURVE, LIMIT, WIDE, origin, panels
from masklab.reporting.kinds import attack_result  # noqa: F401 (it registers the base)
from masklab.reporting.presentation import NamedFigure, NamedTable, figures_of, tables_of
from masklab.reporting.table import Table, without_empty_columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

REST = "#b8c0cc"
ACROSS, POINTS = 4, 250


@tables_of.register(CpaResult)
def _tables(result: CpaResult) -> Iterator[NamedTable]:
    first, *others = tables_of.dispatch(AttackResult)(result)
    yield from (first, NamedTable("columns", columns_table(result)), *others)


@figures_of.register(CpaResult)
def _figures(result: CpaResult) -> Iterator[NamedFigure]:
    for index, (layer, curves) in enumerate(result._curves.items()):
        ending = f"_{layer}" if index else ""
        kinds = {
            "correlation": ("sample", draw_by_sample, curves.by_sample),
            "convergence": ("trace count", draw_by_count, curves.counts[1:]),
        }
        for name, (against, function, has_data) in kinds.items():
            if has_data:
                draw, description = (
                    partial(function, result, layer),
                    f"Correlation against {against}, {layer}",
                )
                yield NamedFigure(
                    name + ending, description, draw, draw_excerpt=partial(draw, ACROSS)
                )
    yield from figures_of.dispatch(AttackResult)(result)


def _text(guess: Guess) -> str:
    return f"{guess.guess:02x} ({guess.correlation:+#.2g})"


def columns_table(result: CpaResult) -> Table:
    rows: list[dict[str, object]] = [
        {
            "layer": column.layer if len(result._curves) > 1 else None,
            "column": column.column,
            "guess": "unknown" if column.guess is None else f"{column.guess:02x}",
            "correlation": f"{column.correlation:+.3f}",
            "sample": column.sample,
            "rank": column.rank,
            "best guesses": " ".join(map(_text, column.best[:3])),
        }
        for column in result.columns
    ]
    limit = max(curves.limits[-1] for curves in result._curves.values())
    return without_empty_columns(rows, f"Each column; noise alone stays below {limit:.2g}")


def _grid(
    result: CpaResult, layer: str, x_label: str, most: int | None
) -> tuple[Figure, list[Axes]]:
    columns: list[Column] = [column for column in result.columns if column.layer == layer]
    if most and len(columns) > most:
        x_label, columns = (
            f"{x_label}, for the first {most} of {len(columns)} columns",
            columns[:most],
        )
    across = min(len(columns), ACROSS if len(columns) <= 16 else 2 * ACROSS)
    rows = -(-len(columns) // across)
    figure, axes = panels(WIDE, 1.4 + 1.15 * rows, rows, across)
    for panel, column in zip(axes, columns, strict=False):
        guess = "unknown" if column.guess is None else f"{column.guess:02x}"
        panel.set_title(f"{column.column}: {guess}", fontsize=8, loc="left", pad=2)
        panel.tick_params(labelsize=7)
        if panel is not axes[0]:
            panel.sharey(axes[0])
        panel.label_outer()
    for panel in axes[len(columns) :]:
        panel.set_visible(False)
    legend = "blue: the best guess; grey: all others; dashed: what noise alone stays below"
    figure.supxlabel(f"{x_label} ({origin(result.info)})\n{legend}", fontsize=9)
    return figure, axes[: len(columns)]


def draw_by_sample(result: CpaResult, layer: str, most: int | None = None) -> Figure:
    curves = result._curves[layer]
    assert curves.by_sample and curves.axis
    figure, axes = _grid(result, layer, "sample", most)
    of_pairs = result.order > 1
    figure.supylabel(
        "|ρ| with the best partner" if of_pairs else f"correlation, {layer}", fontsize=9
    )
    for panel, best, low, high in zip(axes, *curves.by_sample(), strict=False):
        starts = np.arange(
            0, len(best), -(-len(best) // (POINTS * ACROSS // min(len(axes), ACROSS)))
        )
        x = curves.axis.exact(starts.astype(float))
        lowest, highest = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
        panel.fill_between(x, lowest, highest, color=REST, lw=0)
        # Each stretch keeps its extremes, at the samples that have them.
        stretches = np.split(best, starts[1:])
        kept = np.unique([starts + list(map(find, stretches)) for find in (np.argmin, np.argmax)])
        panel.plot(curves.axis.exact(kept.astype(float)), best[kept], color=CURVE, lw=0.6)
        for sign in (1,) if of_pairs else (1, -1):
            panel.axhline(sign * curves.limits[-1], color=LIMIT, lw=0.6, ls="--")
    return figure


def draw_by_count(result: CpaResult, layer: str, most: int | None = None) -> Figure:
    from matplotlib.ticker import LogLocator

    curves = result._curves[layer]
    figure, axes = _grid(result, layer, "traces", most)
    figure.supylabel(f"largest |ρ|, {layer}", fontsize=9)
    for panel, best, low, high in zip(axes, *curves.by_count, strict=False):
        panel.fill_between(curves.counts, low, high, color=REST, lw=0)
        panel.plot(curves.counts, best, color=CURVE, lw=1)
        panel.plot(curves.counts, curves.limits, color=LIMIT, lw=0.6, ls="--")
        panel.set(xscale="log", ylim=(0, 1))
        if curves.counts[-1] < 100 * curves.counts[0]:
            panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        panel.xaxis.set_major_formatter("{x:,.0f}")
        panel.tick_params(which="minor", labelbottom=False)
    return figure
