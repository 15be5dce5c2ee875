"""A new kind of result needs this much, in one place, and no edit elsewhere."""

from dataclasses import dataclass

import pytest
from IPython.core.formatters import DisplayFormatter

import masklab
from masklab.reporting.canvas import HALF, panels
from masklab.reporting.presentation import NamedFigure, NamedTable, figures_of, tables_of
from masklab.result import Result


@dataclass(frozen=True)
class Fit(Result):
    weights: dict[str, float]


@tables_of.register(Fit)
def _tables(fit):
    yield NamedTable("weights", masklab.Table([fit.weights], "Fitted weights"))
    yield NamedTable("count", masklab.Table([{"terms": len(fit.weights)}]), in_notebook=False)
    yield NamedTable("notes", masklab.Table([]))


@figures_of.register(Fit)
def _figures(fit):
    def draw():
        figure, (panel,) = panels(HALF, 2)
        panel.bar(list(fit.weights), list(fit.weights.values()))
        return figure

    yield NamedFigure("bars", "The weight of each term", draw)
    yield NamedFigure("again", "The same", draw, in_notebook=False)


FIT = Fit({"alu": 2.0, "bus": 0.5})


def test_it_has_its_tables_and_figures():
    assert list(masklab.tables(FIT)) == ["weights", "count"]
    assert list(masklab.figures(FIT)) == ["bars", "again"]
    assert [bar.get_height() for bar in masklab.figures(FIT)["bars"].axes[0].patches] == [2, 0.5]


def test_a_notebook_shows_it(monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda *more: shown.extend(more))
    DisplayFormatter().format(FIT)
    table, figure = shown
    assert "Fitted weights" in table._repr_html_()
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_subclass_inherits_them_and_a_stranger_has_none():
    class BetterFit(Fit):
        pass

    assert "weights" in masklab.tables(BetterFit({"alu": 1}))
    with pytest.raises(masklab.InputError, match="A dict has no tables"):
        masklab.tables(FIT.weights)
