"""The statistics as one would write them in plain numpy, with matrix products wherever they fit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from masklab.stats.inputs import Floats

Array = NDArray[Any]


def _welch(statistics: list[tuple[Floats, Floats, int]]) -> Floats:
    """From each group's mean, variance and count."""
    (mean0, variance0, count0), (mean1, variance1, count1) = statistics
    return (mean0 - mean1) / np.sqrt(variance0 / count0 + variance1 / count1)


def _centred(traces: Array) -> Floats:
    values = traces.astype(float)
    values -= values.mean(axis=0)
    return values


def t_test(traces: Array, groups: Array, order: int) -> Floats:
    """At this order alone."""
    statistics = []
    for group in (0, 1):
        values = traces[groups == group]
        if order == 2:
            values = _centred(values) ** 2
        elif order == 3:
            standard = _centred(values) / values.std(axis=0)
            values = standard * standard * standard
        statistics.append((values.mean(axis=0), values.var(axis=0), len(values)))
    return _welch(statistics)


def bivariate_t(traces: Array, groups: Array) -> Floats:
    """In two passes over traces that are all in memory, and so without the sums of x²y."""
    statistics = []
    for group in (0, 1):
        values = _centred(traces[groups == group])
        squares, count = values**2, len(values)
        mean = values.T @ values / count
        statistics.append((mean, squares.T @ squares / count - mean**2, count))
    return _welch(statistics)


def streamed_bivariate_t(traces: Array, groups: Array, batch_traces: int) -> Floats:
    """In one pass over batches, which takes the sums of x²y to centre the others at the end."""
    pivot, samples = traces[:batch_traces].mean(axis=0), traces.shape[1]
    statistics = []
    for group in (0, 1):
        sums, totals = np.zeros((3, samples, samples)), np.zeros(samples)
        for start in range(0, len(traces), batch_traces):
            batch = slice(start, start + batch_traces)
            values = traces[batch][groups[batch] == group] - pivot
            squares = values**2
            totals += values.sum(axis=0)
            sums[0] += values.T @ values
            sums[1] += squares.T @ values
            sums[2] += squares.T @ squares
        count = int(np.sum(groups == group))
        (xy, xxy, xxyy), x = sums / count, totals / count
        both = np.outer(x, x)
        one_sided = np.outer(xy.diagonal(), x**2) - 2 * xxy * x
        square = xxyy + one_sided + one_sided.T + both * (4 * xy - 3 * both)
        statistics.append((xy - both, square - (xy - both) ** 2, count))
    return _welch(statistics)


def standardised(traces: Array) -> Floats:
    """Columns of mean 0 and length 1."""
    values = _centred(traces)
    values /= np.linalg.norm(values, axis=0)
    return values


def correlations(traces: Array, labels: Array, models: Floats) -> Floats:
    """Variables x guesses x samples, for `models` of guesses x classes."""
    hypotheses = models.T[labels].reshape(len(traces), -1)
    rho = standardised(hypotheses).T @ standardised(traces)
    return rho.reshape(labels.shape[1], len(models), -1)


def peak_correlations(traces: Array, labels: Array, models: Floats) -> Floats:
    """Variables x guesses: the largest |ρ| of any sample."""
    samples = standardised(traces)
    products = (standardised(models.T[column]).T @ samples for column in labels.T)
    return np.stack([np.abs(rho).max(axis=1) for rho in products])


def snr(traces: Array, labels: Array, classes: int) -> Floats:
    values, is_member = _centred(traces), np.eye(classes)[labels].reshape(len(traces), -1)
    by_class = (is_member.T @ values) ** 2 / is_member.sum(axis=0)[:, None]
    signal = by_class.reshape(labels.shape[1], classes, -1).sum(axis=1)
    return signal / ((values**2).sum(axis=0) - signal)
