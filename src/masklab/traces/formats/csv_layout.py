"""What the first lines of a CSV file say of it: its separator, its header and its columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from masklab.errors import InputError
from masklab.traces.roles import role_of

#: With decimal commas a file has one of the first two, so those come first.
SEPARATORS = ";\t,|"
#: An unnamed column of so many bytes in hex is a text, and no number.
FEWEST_HEX_BYTES = 8
NUMBER, HEX, TEXT = "number", "hex", "text"
_HEX = re.compile(r"(?:(?:0x)?[0-9a-f]{2}[ :-]?)+", re.IGNORECASE)
#: A spreadsheet's errors, such as #DIV/0!, are none.
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")
_NUMBERED = re.compile(r"(.*?)[\s_.\[(-]*(\d{0,9})[\])]?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Row(NamedTuple):
    line: int
    cells: list[str]
    #: numpy writes its header as a comment.
    is_comment: bool


def separator_of(lines: list[str]) -> str:
    """By the last lines, since a title may hold anything."""
    lines = [line for line in lines if is_content(line) and not _COMMENT.match(line)]
    unquoted = [re.sub('"[^"]*"', "", line) for line in lines[len(lines) // 2 :]]
    usual = (
        each for each in SEPARATORS if sum(each in line for line in unquoted) * 2 > len(unquoted)
    )
    return next(usual, " ")


def is_content(line: str) -> bool:
    return bool(line.strip(f'{SEPARATORS}"\x1a \r\n'))


def rows_of(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Without blank lines, and the empty cells at the end of a line."""
    for number, line in enumerate(lines, start=1):
        if is_content(line):
            if comment := _COMMENT.match(line):
                line = line[comment.end() :]
            cells = next(
                csv.reader([line.strip("\r\n ")], delimiter=separator, skipinitialspace=True)
            )
            while cells and not cells[-1].strip():
                cells.pop()
            yield Row(number, cells, bool(comment))


def is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return True


def hex_digits(cell: str) -> str | None:
    cell = cell.strip()
    return re.sub("0[xX]|[ :-]", "", cell) if _HEX.fullmatch(cell) else None


def _kind(cells: list[str], least_hex_bytes: int = FEWEST_HEX_BYTES) -> str:
    """By most of the cells, so that a bad one is named later."""
    texts = [
        digits for digits in map(hex_digits, cells) if len(digits or "") >= 2 * least_hex_bytes
    ]
    numbers = sum(map(is_number, cells))
    is_long = any(len(digits or "") >= 2 * FEWEST_HEX_BYTES for digits in texts)
    if len(texts) * 2 > len(cells) and (is_long or numbers < len(cells)):
        return HEX
    return NUMBER if numbers * 2 > len(cells) else TEXT


def _counts_up(cells: list[str]) -> bool:
    counts = [list(map(str, range(first, first + len(cells)))) for first in (0, 1)]
    return len(cells) > 3 and [cell.strip() for cell in cells] in counts


class Family(NamedTuple):
    """Columns that make up one array."""

    kind: str
    columns: list[int]


@dataclass(frozen=True)
class Layout:
    width: int
    #: The line of the first row of data.
    start: int
    families: dict[str, Family]
    #: The families that are named for their place alone.
    unnamed: list[str]


def _is_above_the_data(row: Row, kinds: list[str]) -> bool:
    if row.is_comment:
        return True
    if len(row.cells) != len(kinds):
        return not all(is_number(cell) or hex_digits(cell) for cell in row.cells)
    cells = {
        kind: [c for c, k in zip(row.cells, kinds, strict=True) if k == kind] for kind in kinds
    }
    numbers = cells.get(NUMBER, [])
    return (
        sum(map(is_number, numbers)) * 2 < len(numbers)
        or _counts_up(numbers)
        or _counts_up([cell for cell in numbers if is_number(cell)])
        or any(role_of(cell) for cell in row.cells)
        or (HEX in cells and not any(is_number(c) or hex_digits(c) for c in cells[HEX]))
    )


def _families(names: list[str], kinds: list[str]) -> dict[str, Family]:
    """Columns such as pt0 to pt15 join, in that order. The largest family of numbers is the
    traces."""
    families: dict[str, Family] = {}
    parts = [_NUMBERED.fullmatch(name) or ("", name, "") for name in names]
    for column in sorted(
        range(len(names)), key=lambda n: int(parts[n][2] or 0) * (not is_number(names[n]))
    ):
        name, kind = names[column], kinds[column]
        stem = "" if is_number(name) else parts[column][1]
        key = (stem or "traces") if kind == NUMBER and name else name or f"column{column}"
        if key in families and (kind != NUMBER or families[key].kind != NUMBER):
            raise InputError(f"two of its columns are called '{key}'. Rename one.")
        families.setdefault(key, Family(kind, [])).columns.append(column)
    sizes = {
        name: len(family.columns)
        for name, family in families.items()
        if family.kind == NUMBER and role_of(name) is None
    }
    largest = [name for name, size in sizes.items() if size == max(sizes.values())]
    if len(largest) == 1 and not any(role_of(name) == "traces" for name in families):
        families["traces"] = families.pop(largest[0])
    return families


def _require_plain_numbers(rows: list[Row], kinds: list[str]) -> None:
    with_comma = [
        (row.line, cell.strip())
        for row in rows
        for cell, kind in zip(row.cells, kinds, strict=False)
        if kind == NUMBER and "," in cell
    ]
    if with_comma and all(_GROUPED.fullmatch(cell) for _, cell in with_comma):
        line, cell = with_comma[0]
        raise InputError(
            f"line {line} has '{cell}', whose comma may mark thousands or a fraction. Save numbers "
            "with a decimal point, and without marks for thousands."
        )


def layout_of(head: list[Row]) -> Layout:
    """From the first rows of a file."""
    if not (rows := [row for row in head if not row.is_comment]):
        raise InputError("it is empty. Capture or copy it again.")
    later = rows[len(rows) // 2 :]
    width = Counter(len(row.cells) for row in later).most_common(1)[0][0]
    by_column = list(
        map(list, zip(*(r.cells for r in later if len(r.cells) == width), strict=True))
    )
    kinds = list(map(_kind, by_column))
    first = next((n for n, row in enumerate(head) if not _is_above_the_data(row, kinds)), None)
    if first is None or (width > 1 and set(kinds) == {TEXT}):
        raise InputError("it is no table of numbers. Export it again.")
    data = [row for row in head[first:] if not row.is_comment]
    headers = [row for row in head[:first] if len(row.cells) == width]
    if headers:
        # Below the names there may be a row of units.
        header = max(headers, key=lambda row: (len(set(row.cells)), row.line))
        names = [cell.strip() for cell in header.cells]
        kinds = [
            _kind(cells, 1) if role_of(name) in ("plaintext", "ciphertext", "key") else kind
            for name, kind, cells in zip(names, kinds, by_column, strict=True)
        ]
    else:
        names = ["traces" if kind == NUMBER else "" for kind in kinds]
        if width > 1 and _counts_up([row.cells[0] for row in data]):
            names[0] = ""  # the rows' numbers
    _require_plain_numbers(data, kinds)
    unnamed = [f"column{n}" for n, name in enumerate(names) if not name and kinds[n] != NUMBER]
    return Layout(width, head[first].line, _families(names, kinds), unnamed)
