"""CSV and other delimited text: a row for each trace, with any texts as columns of hex."""

import csv
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.traces.formats import csv_layout, spill
from masklab.traces.formats.base import Contents, LazyArray
from masklab.traces.formats.csv_layout import HEX, NUMBER, Family, Row

SUFFIXES = (".csv", ".tsv", ".txt")
#: The layout is taken from so many rows, or from fewer that have so many characters.
HEAD_ROWS, HEAD_CHARACTERS, FEWEST_HEAD_ROWS = 200, 1 << 20, 12
CHUNK_CELLS = 1 << 18
LONGEST_LABEL = 32


def _refusal(rows: list[Row], family: Family, is_good: Callable[[str], object], need: str) -> str:
    line, column, cell = next(
        (row.line, column + 1, row.cells[column].strip())
        for row in rows
        for column in family.columns
        if not is_good(row.cells[column])
    )
    return f"line {line} has {cell!r:.50} in column {column}, where {need} belongs. Mend that line."


class _Column:
    """Gathers one family's values in a temporary file."""

    def __init__(self, family: Family, first: Row, resources: ExitStack) -> None:
        self._family, self._file, self._count = family, spill.new_file(resources), 0
        self._width, self._are_codes = len(family.columns), family.kind == NUMBER
        if family.kind == HEX:
            self._width = len(csv_layout.hex_digits(first.cells[family.columns[0]]) or "") // 2
        self._dtype = np.dtype({NUMBER: "f8", HEX: "u1"}.get(family.kind, f"U{LONGEST_LABEL}"))

    def _is_text(self, cell: str) -> bool:
        return 0 < len(csv_layout.hex_digits(cell) or "") == 2 * self._width

    def _values(self, rows: list[Row]) -> NDArray[Any]:
        family = self._family
        cells = [row.cells[column] for row in rows for column in family.columns]
        if family.kind == HEX:
            if not all(map(self._is_text, cells)):
                need = f"hex of {self._width} bytes" if self._width else "hex"
                raise InputError(_refusal(rows, family, self._is_text, need))
            digits = "".join(csv_layout.hex_digits(cell) or "" for cell in cells)
            return np.frombuffer(bytes.fromhex(digits), np.uint8)
        if family.kind != NUMBER:
            return np.array([cell.strip() for cell in cells], self._dtype)
        try:
            return np.array([float(cell.replace(",", ".")) for cell in cells])
        except ValueError:
            raise InputError(_refusal(rows, family, csv_layout.is_number, "a number")) from None

    def add(self, rows: list[Row]) -> None:
        values = self._values(rows)
        if self._are_codes:
            self._are_codes = bool((np.abs(values) < 2**15).all() and not (values % 1).any())
        spill.append(self._file, values)
        self._count += len(rows)

    def array(self) -> LazyArray:
        stored = spill.stored_rows(self._file, (self._count, self._width), self._dtype)
        if not self._are_codes:
            return stored
        return replace(
            stored, dtype=np.dtype(np.int16), rows=lambda a, b: stored.rows(a, b).astype(np.int16)
        )


def _head(path: Path) -> list[str]:
    lines, characters = list[str](), 0
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            if "\0" in line:
                raise InputError("it is not UTF-8 text. Save it as CSV in UTF-8.")
            lines.append(line)
            characters += len(line)
            if len(lines) >= (FEWEST_HEAD_ROWS if characters > HEAD_CHARACTERS else HEAD_ROWS):
                break
    return lines


def _table(path: Path, resources: ExitStack) -> Contents:
    head = _head(path)
    separator = csv_layout.separator_of(head)
    first_rows = list(csv_layout.rows_of(head, separator))
    layout = csv_layout.layout_of(first_rows)
    first = next(row for row in first_rows if row.line == layout.start)
    columns: dict[str, _Column] = {}
    with path.open(encoding="utf-8-sig", errors="replace") as file, spill.writing("A CSV file"):
        rows = (
            row
            for row in csv_layout.rows_of(file, separator)
            if row.line >= first.line and not row.is_comment
        )
        while chunk := list(islice(rows, max(CHUNK_CELLS // layout.width, 1))):
            if odd := next((row for row in chunk if len(row.cells) != layout.width), None):
                raise InputError(
                    f"line {odd.line} has {len(odd.cells):,} values, and most have "
                    f"{layout.width:,}. Give all traces one length, or delete that line."
                )
            for name, family in layout.families.items():
                if name not in columns:
                    columns[name] = _Column(family, first, resources)
                columns[name].add(chunk)
    arrays = {name: column.array() for name, column in columns.items()}
    return Contents(arrays, may_be_transposed=True, unnamed=layout.unnamed)


def read(path: Path, resources: ExitStack) -> Contents:
    try:
        return _table(path, resources)
    except csv.Error as error:
        raise InputError(f"it is no CSV file ({error}). Export it again.") from None
