"""Paar's greedy sharing of XORs among the rows of a binary matrix."""

import heapq
from collections.abc import Sequence


def paar(rows: Sequence[int], width: int) -> tuple[list[tuple[int, int]], list[int | None]]:
    """Compute the rows, each a mask of the wires 0 to width - 1, with few XORs.

    Returns the XORs, of which number k defines wire width + k, and each row's wire, or None for
    an empty row. The pair of wires that most rows hold goes first; of equals, the lowest.
    """
    # A column is the mask of the rows that still hold its wire.
    columns: list[int] = []
    queue: list[tuple[int, int, int]] = []
    xors: list[tuple[int, int]] = []

    def append(new: int) -> None:
        for wire, column in enumerate(columns):
            if (count := (column & new).bit_count()) > 1:
                heapq.heappush(queue, (-count, wire, len(columns)))
        columns.append(new)

    for wire in range(width):
        append(sum((row >> wire & 1) << index for index, row in enumerate(rows)))
    while queue:
        # Counts only fall, so an entry is brought up to date when its turn comes.
        priority, left, right = heapq.heappop(queue)
        both = columns[left] & columns[right]
        count = both.bit_count()
        if count == -priority:
            columns[left] ^= both
            columns[right] ^= both
            xors.append((left, right))
            append(both)
        elif count > 1:
            heapq.heappush(queue, (-count, left, right))

    results: list[int | None] = []
    for index in range(len(rows)):
        held = [wire for wire, column in enumerate(columns) if column >> index & 1]
        total = held[0] if held else None
        for wire in held[1:]:
            assert total is not None
            xors.append((total, wire))
            total = width + len(xors) - 1
        results.append(total)
    return xors, results
