"""Finds the tables and figures of any result, and shows them in a notebook.

A kind of result inherits `Result`, and registers a function with `tables_of`, with `figures_of`, or
with both. A subclass gets those of its base unless it registers its own. The functions go in a file
of `reporting/kinds`, or beside the result if that lies in a layer above this one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import singledispatch
from typing import TYPE_CHECKING, NamedTuple

from masklab.errors import InputError
from masklab.reporting import restyling
from masklab.reporting.canvas import STYLE
from masklab.reporting.table import Table
from masklab.result import Result
from masklab.traces.ranges import Range
from masklab.validation import Options

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Shown(Options):
    samples: Range | None = None


class NamedTable(NamedTuple):
    name: str
    #: A table without rows is left out.
    table: Table
    #: A notebook's short view leaves out what is long, or seldom of interest.
    in_notebook: bool = True


class NamedFigure(NamedTuple):
    name: str
    #: A report gives this text to those who cannot see the image.
    description: str
    #: This is called only if the figure is wanted, and nothing else may import matplotlib.
    draw: Callable[[], Figure]
    in_notebook: bool = True
    #: A smaller one, for a page that has it for each of many runs.
    draw_excerpt: Callable[[], Figure] | None = None


@singledispatch
def tables_of(result: object) -> Iterable[NamedTable]:
    """List a result's tables. None, which stands for a part that did not run, has none."""
    return ()


@singledispatch
def figures_of(result: object) -> Iterable[NamedFigure]:
    """List a result's figures, without drawing them."""
    return ()


def _require_result(result: object) -> None:
    if not isinstance(result, Result):
        raise InputError(
            f"A {type(result).__name__} has no tables or figures. Give a trace set, or what "
            "capture, tvla, cpa, templates, snr, cycles, run or report returns."
        )


def _drawn(figure: NamedFigure) -> Figure:
    import matplotlib

    with matplotlib.rc_context(STYLE):
        return figure.draw()


def tables(result: object) -> dict[str, Table]:
    """Give the tables of a result or a trace set, by name.

    Example:
        >>> cost = masklab.cycles("pyjamask128", gadget="v1")
        >>> list(masklab.tables(cost))
        ['cost', 'regions']
    """
    _require_result(result)
    return {named.name: named.table for named in tables_of(result) if named.table.rows}


def figures(
    result: object,
    *,
    samples: str | tuple[int, int] | None = None,
    paper: bool = False,
    customary_threshold: bool = False,
) -> dict[str, Figure]:
    """Draw the matplotlib figures of a result or a trace set, and give them by name.

    Args:
        samples: The range that curves against samples show, as in "700:1500" or (700, 1500).
        paper: Make them as wide as a paper's column, with labels that are legible there.
        customary_threshold: Also draw ±4.5 beside the threshold of t.

    Example:
        >>> traces = masklab.stream("and32", traces=100)
        >>> masklab.figures(traces)["traces"].savefig("traces.svg")  # or .pdf
    """
    _require_result(result)
    shown = _Shown.parse({"samples": samples}).samples
    drawn = {named.name: _drawn(named) for named in figures_of(result)}
    for figure in drawn.values():
        if customary_threshold:
            restyling.add_customary_threshold(figure)
        if shown:
            restyling.show_samples(figure, *shown)
        if paper:
            restyling.fit_to_column(figure)
    return drawn


def show_in_notebook(result: Result) -> None:
    from IPython.display import display

    display(*(named.table for named in tables_of(result) if named.in_notebook and named.table.rows))
    display(*(_drawn(named) for named in figures_of(result) if named.in_notebook))
