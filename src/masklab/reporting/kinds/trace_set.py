"""The table and the figure of a trace set."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from masklab.reporting.canvas import (
    CURVE,
    CURVE_POINTS,
    WIDE,
    mark_regions,
    origin,
    panels,
    plot_samples,
    sample_limits,
)
from masklab.reporting.presentation import NamedFigure, NamedTable, figures_of, tables_of
from masklab.reporting.table import Table, without_empty_columns
from masklab.traces.base import TraceSet
from masklab.traces.live import LiveCapture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AVERAGED_TRACES, SMOOTHED_POINTS = 100, 200
DESCRIPTION = "The first trace, and the mean of the first few"


@tables_of.register(TraceSet)
def _tables(traces: TraceSet) -> Iterator[NamedTable]:
    yield NamedTable("traces", setup_table(traces))


@figures_of.register(TraceSet)
def _figures(traces: TraceSet) -> Iterator[NamedFigure]:
    # Looking at a stream must not start a board.
    is_on_board = isinstance(traces, LiveCapture) and traces.options.bench != "emulator"
    if len(traces):
        draw = partial(draw_first_traces, traces)
        yield NamedFigure("traces", DESCRIPTION, draw, in_notebook=not is_on_board)


def setup_table(source: TraceSet) -> Table:
    names = ("target", "shares", "gadget", "rng", "plan", "region", "leakage", "noise")
    row = {"traces": len(source), "samples": source.samples}
    setup = {name: source.info.settings.get(name) for name in names}
    return without_empty_columns([row | setup], f"{source.name}, origin {source.info.origin}")


def draw_first_traces(traces: TraceSet) -> Figure:
    from scipy.ndimage import uniform_filter1d

    first = traces.read(0, min(AVERAGED_TRACES, traces._batch_traces)).traces
    figure, axes = panels(WIDE, 3.9, rows=2)
    mark_regions(axes, traces.info)
    # A long trace shows its shape only once its detail is gone.
    width = traces.samples // SMOOTHED_POINTS if traces.samples > 2 * CURVE_POINTS else 1
    mean = uniform_filter1d(first.mean(axis=0), width)
    mean_label = f"mean of {len(first)}, smoothed" if width > 1 else f"mean of {len(first)}"
    curves = {"first trace": first[0], mean_label: mean}
    for panel, (name, curve) in zip(axes, curves.items(), strict=True):
        plot_samples(panel, curve * traces.info.scale, traces.info, color=CURVE, lw=0.7)
        panel.set(ylabel=name, xlim=sample_limits(traces.info, traces.samples))
    axes[-1].set_xlabel(f"sample ({origin(traces.info)})")
    return figure
