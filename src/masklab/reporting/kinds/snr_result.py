"""The table and the figure of a signal-to-noise ratio."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from masklab.attacks.snr import SnrResult
from masklab.reporting.canvas import (
    CURVE,
    LIMIT,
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
from masklab.reporting.table import Table, notes_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SNR_ALPHA = 1e-5


@tables_of.register(SnrResult)
def _tables(result: SnrResult) -> Iterator[NamedTable]:
    yield NamedTable("snr", peaks_table(result), in_notebook=False)
    yield NamedTable("notes", notes_table(cleaned(result.info), *result.warnings))


@figures_of.register(SnrResult)
def _figures(result: SnrResult) -> Iterator[NamedFigure]:
    yield NamedFigure("snr", "The largest SNR at each sample", partial(draw_snr, result))


def peaks_table(result: SnrResult) -> Table:
    rows = (
        {"column": peak["column"], "largest SNR": peak["max_snr"], "sample": peak["sample"]}
        for peak in result.as_dict()["columns"]
    )
    title = f"{result.traces:,} traces, origin {result.info.origin}"
    return Table(rows, f"{title}; noise alone gives {result.floor:.2g}")


def draw_snr(result: SnrResult) -> Figure:
    from scipy.special import chdtri

    figure, (panel,) = panels(WIDE, 2.6)
    # Under noise alone, the trace count times an SNR follows χ².
    limit = chdtri(result.floor * result.traces, SNR_ALPHA / result.snr.size) / result.traces
    best = drawable(result.snr, limit).max(axis=0)
    mark_regions([panel], result.info)
    plot_samples(panel, best, result.info, color=CURVE, lw=0.7)
    panel.axhline(limit, color=LIMIT, lw=0.9, ls="--")
    panel.set(
        xlabel=f"sample ({origin(result.info)}; dashed: what noise alone stays below)",
        ylabel="largest SNR of a column",
        xlim=sample_limits(result.info, len(best)),
        ylim=(0, None),
    )
    return figure
