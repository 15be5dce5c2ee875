"""A table that shows itself in a notebook, and exports itself. Its text stays text everywhere."""

import csv
import html
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from masklab.errors import InputError, nearest

MISSING = "–"
#: A spreadsheet would run text that starts so as a formula.
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
#: Each entry is a sign, followed by its spelling in LaTeX.
LATEX_MATH = (
    r"<< >> || −- ₀_0 ₁_1 ₂_2 α\alpha χ\chi σ\sigma π\pi ×\times ≈\approx ≤\le ≥\ge ⊕\oplus"
)
LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {entry[0]: f"${entry[1:]}$" for entry in LATEX_MATH.split()}
    # Just after a row's end, [ and * would be read as its arguments.
    | {"[": "{[}", "*": "{*}", "–": "--"}
    | {"\\": "\\textbackslash{}", "~": "\\textasciitilde{}", "^": "\\textasciicircum{}"}
)


def printable(text: object) -> str:
    """A file's own text must not steer the terminal, or break a row."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", str(text))


def aligned(rows: Iterable[Sequence[object]]) -> str:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _shown(value: object) -> str:
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else printable(value)


def _latex(text: str) -> str:
    return re.sub(
        "[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+",
        lambda power: f"$^{{{power[0].translate(SUPERSCRIPTS)}}}$",
        text.translate(LATEX),
    )


def _markdown(text: str) -> str:
    return MARKDOWN_SPECIAL.sub(r"\\\g<0>", text)


class Table:
    """Rows of named values. `table[column]` lists a column, and `table.rows` the rows.

    Columns come in the order in which they are first met; a row may leave some out. Floats are
    shown with three digits, and written to CSV with all of theirs.
    """

    def __init__(self, rows: Iterable[Mapping[Any, object]], title: str = "") -> None:
        given = list(rows)
        if not all(isinstance(row, Mapping) for row in given):
            raise InputError("Give each row of a table as a dict, from column name to value.")
        self.title = title
        self.columns = list(dict.fromkeys(name for row in given for name in row))
        self.rows: list[dict[Any, Any]] = [
            dict.fromkeys(self.columns)
            | {name: v.item() if isinstance(v, np.generic) else v for name, v in row.items()}
            for row in given
        ]

    def __getitem__(self, column: object) -> list[Any]:
        if column not in self.columns:
            hint = nearest(str(column), map(str, self.columns))
            raise InputError(f"The table has no column {column!r}. {hint}")
        return [row[column] for row in self.rows]

    def _cells(self) -> list[list[str]]:
        heading = [printable(name) for name in self.columns]
        return [heading, *([_shown(value) for value in row.values()] for row in self.rows)]

    def _sides(self) -> list[str]:
        return ["right" if any(map(_is_number, self[name])) else "left" for name in self.columns]

    def to_csv(self) -> str:
        """Give CSV, without the title.

        Text that a spreadsheet would run gets an apostrophe in front.
        """
        output = io.StringIO()
        for row in (self.columns, *(row.values() for row in self.rows)):
            csv.writer(output).writerow(
                f"'{v}" if not _is_number(v) and FORMULA.match(str(v)) else v for v in row
            )
        return output.getvalue().replace("\r\n", "\n")

    def to_latex(self) -> str:
        """Give a LaTeX `tabular` that needs no package, with the title as a comment."""
        heading, *body = (" & ".join(map(_latex, row)) + " \\\\" for row in self._cells())
        begin = f"\\begin{{tabular}}{{{''.join(side[0] for side in self._sides())}}}"
        lines = [begin, "\\hline", heading, "\\hline", *body, "\\hline", "\\end{tabular}\n"]
        if self.title:
            lines.insert(0, f"% {printable(self.title)}")
        return "\n".join(lines)

    def to_markdown(self) -> str:
        """Give a Markdown table, under its title."""
        heading, *body = (f"| {' | '.join(map(_markdown, row))} |\n" for row in self._cells())
        rule = "".join("|--:" if side == "right" else "|---" for side in self._sides()) + "|\n"
        title = f"{_markdown(printable(self.title))}\n\n" if self.title else ""
        return "".join([title, heading, rule, *body])

    def __repr__(self) -> str:
        title = f"{printable(self.title)}\n" if self.title else ""
        return title + aligned(self._cells())

    def _repr_html_(self) -> str:
        sides = self._sides()
        rows = []
        for index, row in enumerate(self._cells()):
            tag = "td" if index else "th"
            cells = (
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for cell, side in zip(row, sides, strict=True)
            )
            rows.append("".join(cells))
        title = f"<p>{html.escape(self.title)}</p>" if self.title else ""
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        # The classes keep a notebook from reading dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{title}<table>{body}</table></div>'


def without_empty_columns(rows: Iterable[Mapping[str, object]], title: str) -> Table:
    whole = Table(rows)
    kept = [name for name in whole.columns if any(v not in (None, "") for v in whole[name])]
    return Table(({name: row[name] for name in kept} for row in whole.rows), title)


def notes_table(*said: str | None) -> Table:
    """List what must be read beside a result."""
    return Table({"note": note} for note in said if note)
