"""Traces that are shifted against each other, which spreads a leak thin and adds to the noise.

For pairs of traces, the best shift is found in one window and tried in the next. A shift that
fitted by chance does not help there, and a real one does.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.assess.screening.doubt import Doubt, Numbering
from masklab.traces.cleaning.align import correlations

PAIRS, FEWEST_PAIRS, FEWEST_SAMPLES = 32, 8, 24
WIDEST_WINDOW, LONGEST_SHIFT = 256, 384
#: A fault: shifting makes the differences between traces so many times smaller.
GAIN = 1.5
#: So is a far greater gain in a few pairs, since the other shifts may be out of reach.
PLAIN_GAIN, PLAIN_PAIRS, PLAIN_WINDOW = 4, 3, 48


class Jitter:
    def __init__(self, total: int, samples: int) -> None:
        self._spacing = max(total // PAIRS, 2)
        self._width = min(samples // 3, WIDEST_WINDOW)
        self._reach = min(samples // 6, LONGEST_SHIFT)
        self._samples = samples
        #: Each is two windows of two traces, with room to shift on both sides.
        self._pairs: list[NDArray[Any]] = []
        self._rows: list[int] = []

    def update(self, traces: NDArray[Any], first_row: int) -> None:
        if self._samples < FEWEST_SAMPLES:
            return
        span = 2 * (self._width + self._reach)
        for row in range(-first_row % self._spacing, len(traces) - 1, self._spacing):
            # Jitter may start anywhere, so each pair looks at another part of the trace.
            start = (self._samples - span) * (len(self._pairs) % 8) // 7
            self._pairs.append(traces[row : row + 2, start : start + span].copy())
            self._rows.append(first_row + row)

    def doubts(self, numbering: Numbering, is_aligned: bool) -> list[Doubt]:
        if len(self._pairs) < FEWEST_PAIRS:
            return []
        first, second = np.array(self._pairs, float).swapaxes(0, 1)
        width, reach = self._width, self._reach
        matches = correlations(second[:, : width + 2 * reach], first[:, reach : reach + width])
        shifts = np.where(matches.max(axis=1) > 0, matches.argmax(axis=1) - reach, 0)

        window = reach + width + np.arange(width)
        moved = np.take_along_axis(second, window + shifts[:, None], 1)
        before, after = first[:, window] - second[:, window], first[:, window] - moved
        unshifted, shifted = before.var(axis=1), after.var(axis=1)
        # A pair that no shift helps was in step, and would be left as it is.
        remaining = np.where(shifted < unshifted / GAIN, shifted, unshifted)
        # Slow noise can favour a shift by chance, but not in the steps from sample to sample.
        is_plain = np.diff(after).var(axis=1) < np.diff(before).var(axis=1) / PLAIN_GAIN
        has_plain_pairs = width >= PLAIN_WINDOW and is_plain.sum() >= PLAIN_PAIRS
        if unshifted.sum() <= GAIN * remaining.sum() and not has_plain_pairs:
            return []
        worst = int((unshifted - shifted).argmax())
        one, other = numbering(self._rows[worst] + np.arange(2))
        remedy = (
            "Align on a window near the samples of interest with --align-window, and test those."
            if is_aligned
            else "Mend the trigger, or shift the traces into step with --align."
        )
        return [
            Doubt(
                f"The traces jitter: trace {other} is shifted by {abs(shifts[worst])} samples "
                f"against trace {one}, and others likewise. {remedy}"
            )
        ]
