"""The tables and the figure of a calibration."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from masklab.calibration.results import CalibrationResult
from masklab.reporting.canvas import CURVE, MODEL, WIDE, panels
from masklab.reporting.presentation import NamedFigure, NamedTable, figures_of, tables_of
from masklab.reporting.table import Table, notes_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN_CYCLES = 100


@tables_of.register(CalibrationResult)
def _tables(result: CalibrationResult) -> Iterator[NamedTable]:
    yield NamedTable("fit", fit_table(result))
    yield NamedTable("weights", weights_table(result))
    yield NamedTable("notes", notes_table(*result.warnings))


@figures_of.register(CalibrationResult)
def _figures(result: CalibrationResult) -> Iterator[NamedFigure]:
    yield NamedFigure("fit", "The traces against the model's prediction", partial(draw_fit, result))


def fit_table(result: CalibrationResult) -> Table:
    row = {
        "R², held-out traces": result.r2,
        "R², held-out code": result.r2_code,
        "cycles": result.cycles,
        "slips": result.slips,
        "samples a cycle": result.samples_per_cycle,
        "noise, bits": result.noise,
    }
    counts = f"{result.traces:,} traces, {result.held_out:,} of them held out"
    return Table([row], f"{result.target}: {counts}, origin {result.origin}")


def weights_table(result: CalibrationResult) -> Table:
    delays = range(max(map(len, result.weights.values())))
    rows = (
        {"component": name}
        | {f"cycle +{delay}": (span[delay:] or [0])[0] or None for delay in delays}
        for name, span in result.weights.items()
    )
    return Table(rows, "The weights, as parts of the largest")


def draw_fit(result: CalibrationResult) -> Figure:
    figure, (spread, excerpt) = panels(WIDE, 4.8, rows=2, share_x=False)
    measured, predicted = result._measured, result._predicted
    samples = result._first_sample + np.arange(measured.shape[1])
    given = "measured" if result.origin == "measured" else f"traces (origin {result.origin})"

    by_cycle = len(measured), -1, result.samples_per_cycle
    for rows, colour, label in (measured, CURVE, given), (predicted, MODEL, "predicted"):
        deviations = np.sqrt(np.square(rows).reshape(by_cycle).mean(axis=(0, 2)))
        spread.plot(samples[:: by_cycle[2]], deviations, color=colour, lw=0.6, label=label)
    spread.set(ylabel="deviation over the traces", ylim=(0, None), xlim=(samples[0], samples[-1]))
    spread.set_title(f"{result.held_out:,} held-out traces: R² = {result.r2:.3f}", loc="left")
    figure.legend(loc="outside upper right", ncols=2, frameon=False)

    width = min(SHOWN_CYCLES * result.samples_per_cycle, len(samples))
    start = int(np.convolve(measured.var(axis=0), np.ones(width), "valid").argmax())
    shown = slice(start, start + width)
    for rows, colour in (measured, CURVE), (predicted, MODEL):
        excerpt.plot(samples[shown], rows[0, shown], color=colour, lw=0.9)
    excerpt.set(xlabel="sample", ylabel="less the mean trace", xlim=samples[shown][[0, -1]])
    excerpt.set_title("The first of them, where the traces vary most", loc="left")
    return figure
