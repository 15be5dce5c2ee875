"""From correlations to a score for each subkey guess of each column. Scores add up."""

import numpy as np

from masklab.attacks.sums import LARGEST_SQUARE, LayerSums, Peaks, TabledSums
from masklab.stats.inputs import Floats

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


def readings(sums: LayerSums, peaks: Peaks) -> list[Floats]:
    """Tables of columns x guesses, the likeliest reading of the evidence first."""
    scores, columns = _scores(peaks.rho, sums.count), np.arange(len(sums.columns))
    if peaks.pooled is None:
        return [scores]
    assert isinstance(sums, TabledSums)
    samples = np.unique(np.argsort(-peaks.pooled, axis=1)[:, :CANDIDATE_SAMPLES])
    z = np.stack([sums.rho(index, samples) for index in range(len(columns))])
    agreed = _bitsliced_readings(z * np.sqrt(sums.count), scores)
    # A transition to a constant flips the sign in the columns where that has a 1. Those columns
    # cannot agree with the rest, so a column that dissents firmly keeps its own scores.
    dissent = scores.max(axis=1) - scores[columns, agreed[0].argmax(axis=1)]
    agreement = agreed[0].max(axis=1)
    is_firm = (dissent > FIRM_DISSENT) & (agreement < WEAK_AGREEMENT * np.quantile(agreement, 0.75))
    if is_firm.any():
        agreed.insert(int(is_firm.mean() > 0.5), np.where(is_firm[:, None], scores, agreed[0]))
    if dissent[~is_firm].any():
        agreed.insert(2, scores)
    return agreed


def _scores(peaks: Floats, count: int) -> Floats:
    """From the strongest ρ of columns x guesses x gates.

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
