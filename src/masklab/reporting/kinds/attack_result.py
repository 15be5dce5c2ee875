"""The tables and figures of an attack, by CPA or by templates."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from masklab.attack.results import AttackResult, TemplateResult
from masklab.reporting.canvas import CURVE, HALF, origin, panels
from masklab.reporting.presentation import NamedFigure, NamedTable, figures_of, tables_of
from masklab.reporting.table import Table, notes_table, without_empty_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@tables_of.register(AttackResult)
def _tables(result: AttackResult) -> Iterator[NamedTable]:
    yield NamedTable("attack", outcome_table(result))
    yield NamedTable("success", success_table(result), in_notebook=False)
    yield NamedTable("attack_notes", notes_table(*result.warnings))


@figures_of.register(AttackResult)
def _figures(result: AttackResult) -> Iterator[NamedFigure]:
    if result.ranks:
        description = "CPA key rank against trace count"
        yield NamedFigure("ranks", description, partial(draw_key_ranks, result))
    if result.success:
        description = "Success rate, guessing entropy and rank against trace count"
        yield NamedFigure("success", description, partial(draw_success, result))


def percentages(result: TemplateResult) -> dict[str, float]:
    """Give the rates of the templates that are known, by their labels."""
    rates = {
        "states from one trace": result.states_recovered,
        "wrong bits of the state": result.bit_error_rate,
        "wrong bits of a share": result.share_bit_error_rate,
    }
    return {label: 100 * rate for label, rate in rates.items() if rate is not None}


def outcome_table(result: AttackResult) -> Table:
    row: dict[str, object] = {
        "traces": result.traces,
        "key" if result.verified else "best guess": result.key,
        "verified": result.verified if result.key else None,
        **{f"log₂ of rank, {name}": ranks[-1][1] for name, ranks in result.ranks.items()},
    }
    if isinstance(result, TemplateResult):
        row |= {f"{label}, %": value for label, value in percentages(result).items()}
    return without_empty_columns([row], f"Attack on {result.target}, origin {result.info.origin}")


def success_table(result: AttackResult) -> Table:
    spread = "{:.2f} ({:.2f} to {:.2f})".format
    rows = (
        {
            "traces": row.traces,
            "success rate": spread(*row.success_rate),
            "guessing entropy": spread(*row.guessing_entropy),
            "log₂ of rank": spread(*row.log2_rank),
        }
        for row in result.success
    )
    return Table(rows, f"The first round key, with 95% confidence, origin {result.info.origin}")


def draw_key_ranks(result: AttackResult) -> Figure:
    figure, (panel,) = panels(HALF, 3)
    for name, ranks in result.ranks.items():
        panel.plot(*np.transpose(ranks), marker=".", label=f"key of {name}")
    panel.set(
        xscale="log",
        xlabel=origin(result.info),
        ylabel="log₂ of the key's rank",
        ylim=(-4, 132),
    )
    panel.legend(frameon=False, fontsize=8)
    return figure


def draw_success(result: AttackResult) -> Figure:
    figure, axes = panels(HALF, 4.2, rows=3)
    counts = [row.traces for row in result.success]
    labels = {
        "success_rate": "success rate",
        "guessing_entropy": "guessing entropy",
        "log2_rank": "log₂ of rank",
    }
    for panel, (name, label) in zip(axes, labels.items(), strict=True):
        estimate, low, high = np.transpose([getattr(row, name) for row in result.success])
        panel.fill_between(counts, low, high, color=CURVE, alpha=0.2, lw=0)
        panel.plot(counts, estimate, color=CURVE, marker=".")
        panel.set(xscale="log", ylabel=label)
    axes[0].set_ylim(-0.05, 1.05)
    axes[-1].set_xlabel(f"{origin(result.info)}; bands: 95% confidence")
    return figure
