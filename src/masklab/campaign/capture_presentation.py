"""The tables and figures of a capture: its own, and those of the test that ran meanwhile."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from masklab.assess.run_tvla import statistics_file
from masklab.campaign.capture import CaptureResult
from masklab.reporting.kinds import trace_set
from masklab.reporting.presentation import NamedFigure, NamedTable, figures_of, tables_of
from masklab.reporting.table import Table
from masklab.traces.opening import ReadOptions, borrowed

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@tables_of.register(CaptureResult)
def _tables(result: CaptureResult) -> Iterator[NamedTable]:
    yield NamedTable("capture", _sizes_table(result))
    yield from tables_of(result.tvla)


@figures_of.register(CaptureResult)
def _figures(result: CaptureResult) -> Iterator[NamedFigure]:
    if result.path is not None and not statistics_file(result.path):
        yield NamedFigure("traces", trace_set.DESCRIPTION, partial(_draw_file, result.path))
    yield from figures_of(result.tvla)


def _sizes_table(result: CaptureResult) -> Table:
    row: dict[str, object] = {
        "traces": result.traces,
        "samples": result.samples,
        "windows": result.windows,
        "bytes": result.bytes,
    }
    if result.path is None:
        row["hours"] = result.hours
    row["seed"] = str(result.seed)
    row |= {f"retries: {kind}": count for kind, count in result.retries.items()}
    return Table([row], f"{result.path or 'A dry run'}, origin {result.origin}")


def _draw_file(path: Path) -> Figure:
    with borrowed(path, ReadOptions.parse({})) as traces:
        return trace_set.draw_first_traces(traces)
