"""Guesses that the evidence cannot tell apart.

Under a model such as the weight of p ^ k, a guess and its complement correlate equally, with
opposite signs. A bench has one sign throughout, so that leaves two keys and not 2^16.
"""

import numpy as np
from numpy.typing import NDArray

from masklab.stats.inputs import Floats

#: Scores are rounded far more finely, so this breaks ties and reorders nothing else.
NUDGE = 1e-7
SHOWN_COLUMNS = 4


def _best(scores: Floats) -> NDArray[np.bool_]:
    return scores >= scores.max(axis=1, keepdims=True) - 10 * NUDGE


def with_signs(tables: list[Floats], rho: Floats) -> list[Floats]:
    """Where the best guesses tie, two readings: more weight raises the samples, or lowers them.

    `rho` is the strongest of columns x guesses x gates.
    """
    best = _best(tables[0])
    best &= best.sum(axis=1, keepdims=True) == 2
    if not best.any():
        return tables
    signs = np.sign(rho.sum(axis=2)) * best
    return [tables[0] + NUDGE * signs, tables[0] - NUDGE * signs, *tables[1:]]


def notes(scores: Floats, columns: list[int]) -> list[str]:
    best = _best(scores)
    if not len(tied := np.flatnonzero(best.sum(axis=1) > 1)):
        return []
    examples = "; ".join(
        f"{columns[column]}: "
        + " or ".join(f"{guess:02x}" for guess in np.flatnonzero(best[column])[:4])
        for column in tied[:SHOWN_COLUMNS]
    )
    return [
        f"The best guesses tie in {len(tied)} of the columns ({examples}), as a guess and its "
        "complement do under a linear model. The key given is one of those; where the sign tells "
        "them apart, it takes more weight to raise a sample."
    ]
