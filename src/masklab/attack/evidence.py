"""From correlations to a score for each subkey guess of each column. Scores add up."""

import numpy as np

from masklab.ciphers.base import Layer
from masklab.interop.engines import LascarCorrelation
from masklab.stats.correlation import ClassCorrelation
from masklab.stats.inputs import Floats

#: For each gate, the samples kept after a first look.
CANDIDATE_SAMPLES = 48
#: Of a gate's strongest correlation: weaker samples mostly show other values.
STRONG_SHARE = 0.6
REFINEMENTS = 4
#: Each is a reading, and costs an enumeration of keys.
MOST_OFFSETS = 16
#: In log-likelihood.
FIRM_DISSENT = 8
#: Of the better columns' agreement. A column above this dissents only for a false peak of its own.
WEAK_AGREEMENT = 0.75


def readings(sums: ClassCorrelation | LascarCorrelation, layer: Layer) -> list[Floats]:
    """Tables of columns x guesses, the likeliest reading of the evidence first."""
    predictions = layer.predictions()
    scores = np.empty((layer.columns, len(predictions)))
    pooled = np.zeros((predictions.shape[1], sums.samples))
    for column in range(layer.columns):
        squares = np.minimum(sums.result(column, predictions) ** 2, 1 - 1e-9)
        # A gate's log-likelihood ratio at its best sample; the gates' evidence adds up.
        scores[column] = -sums.count / 2 * np.log1p(-squares.max(axis=2)).sum(axis=1)
        pooled += squares.max(axis=0)
    scores = scores.round(6)  # guesses that tie must not be ranked by rounding errors
    if not layer.bitsliced:
        return [scores]
    samples = np.unique(np.argsort(-pooled, axis=1)[:, :CANDIDATE_SAMPLES])
    z = np.stack([sums.result(column, predictions, samples) for column in range(layer.columns)])
    agreed = _bitsliced_readings(z * np.sqrt(sums.count), scores)
    # A transition to a constant flips the sign in the columns where that has a 1. Those columns
    # cannot agree with the rest, so a column that dissents firmly keeps its own scores.
    dissent = scores.max(axis=1) - scores[np.arange(layer.columns), agreed[0].argmax(axis=1)]
    agreement = agreed[0].max(axis=1)
    is_firm = (dissent > FIRM_DISSENT) & (agreement < WEAK_AGREEMENT * np.quantile(agreement, 0.75))
    if is_firm.any():
        agreed.insert(int(is_firm.mean() > 0.5), np.where(is_firm[:, None], scores, agreed[0]))
    if dissent[~is_firm].any():
        agreed.insert(2, scores)
    return agreed


def _bitsliced_readings(z: Floats, scores: Floats) -> list[Floats]:
    """Lets the columns, which share each word, agree on where and with what sign a gate leaks.

    `z` is columns x guesses x gates x samples. A transition between a gate's output and one of
    its inputs looks just like that gate under another guess, the same in every column. So the
    columns first agree among themselves, and then each common offset of the guesses is a reading.
    """
    columns, guesses = np.arange(z.shape[0]), np.arange(z.shape[1])
    for _ in range(REFINEMENTS):
        scores = _matched(z, z[columns, scores.argmax(axis=1)])
    agreed = scores.argmax(axis=1)

    def all_gates_seen(offset: int) -> float:
        """With one sign, as a real gate's output has."""
        words = z[columns, agreed ^ offset].mean(axis=0)
        return float(
            max(np.log(np.maximum(sign * words, 1e-9).max(axis=1)).sum() for sign in (1, -1))
        )

    offsets = sorted(guesses, key=all_gates_seen, reverse=True)[:MOST_OFFSETS]
    return [scores[:, guesses ^ offset] for offset in offsets]


def _matched(z: Floats, chosen: Floats) -> Floats:
    """Weighs each column's samples by what the other columns show there under their guesses."""
    others = (chosen.sum(axis=0) - chosen) / (len(chosen) - 1)
    strength = np.abs(others)
    weights = np.where(strength >= STRONG_SHARE * strength.max(axis=2, keepdims=True), others, 0)
    return np.einsum("ckgs,cgs->ck", z, weights)
