"""Judges the rows of a benchmark, and prints them as a Markdown table.

A goal is what we aim for, and missing it is only reported. A floor lies so far below that a noisy
host still passes, so falling below it is a fault. So is a result that differs from the peer's.
"""

from collections.abc import Iterable
from dataclasses import dataclass

HEADINGS = ("Task", "Level", "masklab", "Peer", "Peer's", "Ratio", "Goal", "Floor", "Outcome")


@dataclass(frozen=True)
class Row:
    task: str
    #: The value of MASKLAB_SIMD.
    level: str
    #: For the same work as `peer_seconds`.
    seconds: float
    peer: str
    peer_seconds: float
    #: Both are times the peer's speed. A row that is only for comparison has neither.
    goal: float | None
    floor: float | None
    is_correct: bool

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    @property
    def fault(self) -> str | None:
        if not self.is_correct:
            return "wrong result"
        if self.floor is not None and not self.ratio >= self.floor:
            return "below the floor"
        return None

    @property
    def outcome(self) -> str:
        if self.fault:
            return f"**FAILED: {self.fault}**"
        if self.goal is None:
            return ""
        return "met" if self.ratio >= self.goal else "**missed**"


def report(rows: Iterable[Row], unit: str = "s") -> int:
    """Prints each row as it comes, and returns the exit status: 1 if any has a fault."""
    _print_cells(f"{name}, {unit}" if name in ("masklab", "Peer's") else name for name in HEADINGS)
    print("|---" * len(HEADINGS) + "|")
    faults = []
    for row in rows:
        figures = (row.peer_seconds, row.ratio, row.goal, row.floor)
        cells = [row.task, row.level, _figure(row.seconds), row.peer, *map(_figure, figures)]
        _print_cells([*cells, row.outcome])
        if row.fault:
            faults.append(f"{row.task}, at {row.level}, against {row.peer}: {row.fault}.")
    for fault in faults:
        print(f"\nFAILED: {fault}")
    return 1 if faults else 0


def _figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _print_cells(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
