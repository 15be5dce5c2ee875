"""Guesses that the evidence cannot tell apart.

Under a model such as the weight of p ^ k, a guess and its complement correlate equally, with
opposite signs. A bench has one sign throughout, so that leaves two keys and not 2^16.
"""

import numpy as np

from masklab.ciphers.base import Layer
from masklab.interop.engines import LascarCorrelation
from masklab.stats.correlation import ClassCorrelation
from masklab.stats.inputs import Floats

#: Scores are rounded far more finely, so this breaks ties and reorders nothing else.
NUDGE = 1e-7
SHOWN_COLUMNS = 4


def _best(scores: Floats) -> Floats:
    return scores >= scores.max(axis=1, keepdims=True) - 10 * NUDGE


def with_signs(
    tables: list[Floats], sums: ClassCorrelation | LascarCorrelation, layer: Layer
) -> list[Floats]:
    """Where the best guesses tie, two readings: more weight raises the samples, or lowers them."""
    best = _best(tables[0])
    tied = np.flatnonzero(best.sum(axis=1) == 2)
    if layer.bitsliced or not len(tied):
        return tables
    signs, predictions = np.zeros_like(tables[0]), layer.predictions()
    for column in tied:
        rho = sums.result(column, predictions[best[column]])
        peaks = np.take_along_axis(rho, np.abs(rho).argmax(axis=2)[:, :, None], 2)
        signs[column, best[column]] = np.sign(peaks.sum(axis=(1, 2)))
    return [tables[0] + NUDGE * signs, tables[0] - NUDGE * signs, *tables[1:]]


def notes(scores: Floats) -> list[str]:
    best = _best(scores)
    if not len(tied := np.flatnonzero(best.sum(axis=1) > 1)):
        return []
    examples = "; ".join(
        f"{column}: " + " or ".join(f"{guess:02x}" for guess in np.flatnonzero(best[column])[:4])
        for column in tied[:SHOWN_COLUMNS]
    )
    return [
        f"The best guesses tie in {len(tied)} of the columns ({examples}), as a guess and its "
        "complement do under a linear model. The key given is one of those; where the sign tells "
        "them apart, it takes more weight to raise a sample."
    ]
