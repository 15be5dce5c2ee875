"""Drops the traces that lie far from the median trace."""

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.stats.inputs import Floats
from masklab.traces.base import TraceSet
from masklab.traces.cleaning.base import CHUNK_SAMPLES, Fitted, Samples, noted, number, trial_of
from masklab.traces.selection import Selected

TRIAL_TRACES, FEWEST_TRACES = 512, 20
#: Between the 10th and the 90th percentile of a normal distribution. Narrower bounds would make
#: outliers of a whole group, where the other is a little larger and has one input.
SIGMAS_BETWEEN_DECILES = 2.563


def _middle_and_spread(values: Floats) -> tuple[Floats, Floats]:
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9], axis=0)
    return middle, (high - low) / SIGMAS_BETWEEN_DECILES


def outliers(source: TraceSet, sigmas: str = "6") -> Fitted:
    limit = number(sigmas, "a distance in standard deviations", 1, 1000)
    if source._is_live and not source._travels:
        raise InputError(
            "It reads the traces twice, and a board never repeats one. Capture to a file."
        )
    if len(trial := trial_of(source, TRIAL_TRACES)) < FEWEST_TRACES:
        raise InputError(f"It takes {FEWEST_TRACES} traces or more to tell what is usual.")
    middle, spread = _middle_and_spread(trial.astype(float))
    spread = np.maximum(spread, max(np.median(spread), spread.mean() / 100, 1e-300))

    def distances(traces: Samples) -> Floats:
        """Of the whole trace, and of its farthest sample. Logarithms make both nearly normal."""
        found = []
        for rows in np.array_split(traces, traces.size // CHUNK_SAMPLES + 1):
            squares = np.square((rows - middle) / spread)
            found.append(np.column_stack([squares.mean(axis=1), squares.max(axis=1)]))
        return np.log(np.concatenate(found) + 1)

    # The middle lies nearer to the traces that it was taken from, by about this much.
    usual, scatter = _middle_and_spread(distances(trial))
    bound = usual + limit * scatter + 4 / len(trial)

    def is_usual(traces: Samples) -> NDArray[np.bool_]:
        with np.errstate(over="ignore", invalid="ignore"):
            is_blank = (traces == traces[:, :1]).all(axis=1)
            return (distances(traces) <= bound).all(axis=1) & ~is_blank

    def apply(traces: TraceSet) -> TraceSet:
        kept = Selected(traces, lambda batch: is_usual(batch.traces), "are outliers")
        kept.info = noted(traces.info, f"outliers {sigmas}")
        return kept

    return apply
