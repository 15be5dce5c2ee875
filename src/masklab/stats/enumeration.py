"""Scores guesses at the parts of a key, and lists whole keys from the likeliest down."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute
from masklab.stats.inputs import Floats, Integers, Singles

BINS, FIRST_BATCH = 512, 4096
Bytes = NDArray[np.uint8]


def agreements(words: NDArray[np.uint32], targets: Integers, odds: Singles) -> Floats:
    """For each target, which is a row of `words` and a bit: the sum of its row of `odds` over the
    traces, each negated where that bit is 1."""
    targets = np.ascontiguousarray(targets, np.uint32)
    return _native.agreements(words, targets, odds, compute.native())


class KeyList:
    """About the best `most` keys. Each guess of each part has a log-likelihood, and bytes that it
    XORs into `base`."""

    def __init__(
        self, scores: Sequence[Floats], changes: Sequence[Bytes], base: Bytes, most: int
    ) -> None:
        self._base, self._most = base, most
        orders = [np.argsort(-part, kind="stable") for part in scores]
        deficits = [part.max() - part[order] for part, order in zip(scores, orders, strict=True)]
        reach = 1.0
        while True:  # deficits are rounded, so that the keys up to each sum can be counted
            rounded = [np.ceil(np.minimum(part / reach, 2) * BINS) for part in deficits]
            counts = np.ones(1)
            for part in rounded:
                histogram = np.bincount(part.astype(int), minlength=BINS + 1)
                counts = np.convolve(counts, histogram[: BINS + 1])[: BINS + 1]
            if counts.sum() >= most or reach > sum(part[-1] for part in deficits):
                break
            reach *= 2
        self._totals = np.cumsum(counts)
        self._parts = [
            (part, np.ascontiguousarray(change[order]))
            for part, change, order in zip(rounded, changes, orders, strict=True)
        ]
        listed = np.diff(np.minimum(self._totals, most), prepend=0)
        whole = np.prod([np.exp(-part).sum() for part in deficits])
        #: By the scores, the chance that the key is in the list.
        self.chance = float(listed @ np.exp(-np.arange(BINS + 1) * reach / BINS) / whole)

    def batches(self) -> Iterator[Bytes]:
        """Each is worse than the one before, and longer. The first starts with the best key."""
        done, listed, wanted = -1, 0, min(FIRST_BATCH, self._most)
        while done < BINS and listed < self._most:
            upto = max(int(np.searchsorted(self._totals, wanted, "right")) - 1, done + 1)
            keys = _native.list_keys(
                self._parts, self._base.tobytes(), (done, upto), self._most - listed
            ).reshape(-1, len(self._base))
            done, listed = upto, listed + len(keys)
            wanted = min(8 * wanted, listed + (1 << 20), self._most)
            if len(keys):
                yield keys
