"""From scores for each part of a key, which add up, to the order of whole keys."""

import numpy as np
from numpy.typing import NDArray

from masklab.stats.inputs import Floats

BINS = 1024


def log2_rank(scores: Floats, truth: NDArray[np.uint8]) -> float:
    """log2 of how many keys score as well as the true one, itself included.

    `scores` is parts x guesses. Histograms are convolved (Glowacz et al., FSE 2015), so the
    count is close, not exact.
    """
    deficits = scores.max(axis=1, keepdims=True) - scores
    parts = np.arange(len(scores))
    true_deficit = deficits[parts, truth].sum()
    if true_deficit == 0:
        return float(np.log2((deficits == 0).sum(axis=1)).sum())
    bins = np.rint(np.minimum(deficits / true_deficit, 2) * BINS).astype(int)
    limit = bins[parts, truth].sum() + 1
    keys = np.ones(1)
    for part in bins:
        keys = np.convolve(keys, np.bincount(part, minlength=limit)[:limit])[:limit]
    return float(np.log2(keys.sum()))


def best_keys(scores: Floats, count: int) -> NDArray[np.uint8]:
    """The `count` best keys, best first: keys x parts."""
    keys, totals = np.zeros((1, 0), np.uint8), np.zeros(1)
    for part in scores:
        sums = (totals[:, None] + part).ravel()
        kept = np.argsort(-sums, kind="stable")[:count]
        earlier, guess = np.divmod(kept, len(part))
        keys, totals = np.column_stack([keys[earlier], guess.astype(np.uint8)]), sums[kept]
    return keys
