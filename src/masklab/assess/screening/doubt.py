"""A reason to withhold a verdict, and how much of a leak the same cause could have made up."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
#: From rows of the set under test to the numbers by which `--exclude` knows them.
Numbering = Callable[[Rows], Rows]
SHOWN_RANGES = 8


@dataclass(frozen=True)
class Doubt:
    """Any doubt rules out "none-detected". A leak stands if it is more than the doubt explains."""

    #: Whole sentences: rows, cause and remedy.
    reason: str
    #: The |t| that the cause could add, and the factor by which it could raise any t.
    adds: float = 0.0
    inflates: float = 1.0


def raised_threshold(threshold: float, doubts: list[Doubt]) -> float:
    """What a |t| must exceed to be a leak in spite of the doubts."""
    inflation = math.prod(doubt.inflates for doubt in doubts)
    return (threshold + sum(doubt.adds for doubt in doubts)) * inflation


def imbalance(faulty: NDArray[np.int64], counts: tuple[int, int]) -> float:
    """The |t| of a sample that is 1 in the faulty rows, of which each group has so many.

    However far those rows lie from the rest, they cannot fake more than that.
    """
    if not min(counts):
        return 0.0
    parts = faulty / counts
    difference, variance = abs(parts[0] - parts[1]), (parts * (1 - parts) / counts).sum()
    return float(difference / variance**0.5) if variance else math.inf if difference else 0.0


def about_rows(rows: Rows, total: int, fault: str, remedy: str) -> str:
    """Sentences that name the rows, as ranges that `--exclude` takes. `rows` may be only some."""
    starts = rows[np.flatnonzero(np.diff(rows, prepend=-2) != 1)]
    stops = rows[np.flatnonzero(np.diff(rows, append=-2) != 1)] + 1
    ranges = ",".join(f"{a}:{b}" for a, b in zip(starts[:SHOWN_RANGES], stops, strict=False))
    if total == 1:
        return f"Trace {rows[0]} is {fault}. {remedy}, or leave it out with --exclude {ranges}."
    if len(starts) <= SHOWN_RANGES and len(rows) == total:
        return f"{total:,} traces are {fault}. {remedy}, or leave them out with --exclude {ranges}."
    return (
        f"{total:,} traces are {fault}, among them {ranges}. {remedy}, or leave them all out "
        "with --exclude."
    )
