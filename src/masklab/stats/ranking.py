"""From scores for each part of a key, which add up, to the order of whole keys."""

import numpy as np
from numpy.typing import NDArray

from masklab.stats.inputs import Floats

BINS = 1024


def log2_rank(scores: Floats, truth: NDArray[np.uint8], resolution: int = BINS) -> float:
    """log2 of how many keys score as well as the true one, itself included.

    `scores` is parts x guesses. Histograms are convolved (Glowacz et al., FSE 2015), so the
    count is close, not exact.
    """
    deficits = scores.max(axis=1, keepdims=True) - scores
    parts = np.arange(len(scores))
    true_deficit = deficits[parts, truth].sum()
    if true_deficit == 0:
        return float(np.log2((deficits == 0).sum(axis=1)).sum())
    bins = np.rint(np.minimum(deficits / true_deficit, 2) * resolution).astype(int)
    limit = bins[parts, truth].sum() + 1
    keys = np.ones(1)
    for part in bins:
        keys = np.convolve(keys, np.bincount(part, minlength=limit)[:limit])[:limit]
    return float(np.log2(keys.sum()))


def best_keys(scores: Floats, count: int) -> NDArray[np.uint8]:
    """The `count` best keys, best first: keys x parts."""
    keys, totals = np.zeros((1, 0), np.uint8), np.zeros(1)
    # The i-th best key with the j-th best guess is no better than i · j - 1 other pairs.
    worth_trying = np.arange(scores.shape[1]) < count // np.arange(1, count + 1)[:, None]
    key_places, guess_places = np.nonzero(worth_trying)
    for part in scores:
        earlier = key_places[key_places < len(keys)]
        guess = np.argsort(-part, kind="stable")[guess_places[: len(earlier)]]
        sums = totals[earlier] + part[guess]
        kept = np.lexsort((guess, earlier, -sums))[:count]
        keys = np.column_stack([keys[earlier[kept]], guess[kept].astype(np.uint8)])
        totals = sums[kept]
    return keys
