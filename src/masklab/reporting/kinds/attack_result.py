"""The tables and figures of an attack, by CPA, by templates or in the worst case."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from masklab.attacks.results import AttackResult, TemplateResult, WorstCaseResult
from masklab.reporting.canvas import CURVE, HALF, cleaned, origin, panels
from masklab.reporting.presentation import NamedFigure, NamedTable, figures_of, tables_of
from masklab.reporting.table import Table, notes_table, without_empty_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@tables_of.register(AttackResult)
def _tables(result: AttackResult) -> Iterator[NamedTable]:
    yield NamedTable("attack", outcome_table(result))
    yield NamedTable("success", success_table(result), in_notebook=False)
    if isinstance(result, TemplateResult):
        yield NamedTable("columns", template_columns_table(result))
    if isinstance(result, WorstCaseResult) and result.experiments[1:]:
        yield NamedTable("experiments", experiments_table(result))
    yield NamedTable("attack_notes", notes_table(cleaned(result.info), *result.warnings))


@figures_of.register(AttackResult)
def _figures(result: AttackResult) -> Iterator[NamedFigure]:
    if result.ranks:
        description = "The key rank against trace count"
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
    if isinstance(result, WorstCaseResult):
        row |= {"method": result.method, "seconds": round(result.seconds, 1)}
    return without_empty_columns([row], f"Attack on {result.target}, origin {result.info.origin}")


def template_columns_table(result: TemplateResult) -> Table:
    has_layers = len({column.layer for column in result.columns}) > 1
    rows: list[dict[str, object]] = [
        {
            "layer": column.layer if has_layers else None,
            "column": column.column,
            "guess": "unknown" if column.guess is None else f"{column.guess:02x}",
            "rank": column.rank,
            "points": len(column.points),
            "masks": ", ".join(map(str, column.masks)) or None,
        }
        for column in result.columns
    ]
    return without_empty_columns(rows, "Each column")


def experiments_table(result: WorstCaseResult) -> Table:
    rows: list[dict[str, object]] = [
        {"experiment": number, "traces": each.traces, "verified": each.verified}
        | {"seconds": round(each.seconds, 1)}
        | {
            f"log₂ of best rank, {name}": min(rank for _, rank in each.ranks.get(name, ()))
            if name in each.ranks
            else None
            for name in result.ranks
        }
        for number, each in enumerate(result.experiments, start=1)
    ]
    found = f"{result.successes} of {len(rows)} experiments found their key"
    return without_empty_columns(rows, f"{found}, origin {result.info.origin}")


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
        panel.plot(
            *np.transpose(ranks), marker=".", label=name if "key" in name else f"key of {name}"
        )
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
