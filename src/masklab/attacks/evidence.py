"""From correlations to a score for each subkey guess of each column. Scores add up."""

import numpy as np

from masklab.ciphers.base import Layer
from masklab.interop.engines import LascarCorrelation
from masklab.stats.correlation import ClassCorrelation, is_xor_of_bytes
from masklab.stats.inputs import Floats

#: A squared correlation is capped here, so that a perfect one still has a finite score.
LARGEST_SQUARE = 1 - 1e-9
#: For each gate, the samples kept after a first look.
CANDIDATE_SAMPLES = 48
#: Samples below this part of a gate's strongest correlation mostly show other values.
STRONG_SHARE = 0.6
REFINEMENTS = 4
#: Each is a reading, and costs an enumeration of keys.
MOST_OFFSETS = 16
#: A column dissents firmly if it prefers its own guess by this much log-likelihood.
FIRM_DISSENT = 8
#: A column with over this part of the better columns' agreement dissents only for a false peak.
WEAK_AGREEMENT = 0.75


def readings(sums: ClassCorrelation | LascarCorrelation, layer: Layer) -> list[Floats]:
    """Tables of columns x guesses, the likeliest reading of the evidence first."""
    predictions = layer.predictions()
    if not layer.bitsliced and isinstance(sums, ClassCorrelation) and is_xor_of_bytes(predictions):
        peaks = np.stack([sums.xor_peaks(model) for model in predictions[0]], axis=2)
        return [_scores(peaks, sums.count)]
    peaks = np.empty((layer.columns, *predictions.shape[:2]))
    pooled = np.zeros((predictions.shape[1], sums.samples))
    for column in range(layer.columns):
        magnitudes = np.abs(sums.result(column, predictions))
        peaks[column] = magnitudes.max(axis=2)
        if layer.bitsliced:
            pooled += np.minimum(magnitudes.max(axis=0) ** 2, LARGEST_SQUARE)
    scores = _scores(peaks, sums.count)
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


def _scores(peaks: Floats, count: int) -> Floats:
    """From the largest |ρ| of columns x guesses x gates.

    Each gate gives its log-likelihood ratio at its best sample, and the gates' evidence adds up.
    """
    scores = -count / 2 * np.log1p(-np.minimum(peaks**2, LARGEST_SQUARE)).sum(axis=2)
    return scores.round(6)  # guesses that tie must not be ranked by rounding errors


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
