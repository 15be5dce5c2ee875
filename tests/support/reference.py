"""The statistics as the textbook has them: float64, two passes."""

import numpy as np


def welch(first, second):
    error = np.sqrt(first.var(axis=0) / len(first) + second.var(axis=0) / len(second))
    return (first.mean(axis=0) - second.mean(axis=0)) / error


def split(traces, groups):
    return [np.asarray(traces, np.float64)[groups == group] for group in (0, 1)]


def t_test(traces, groups, order):
    def preprocessed(x, power):
        centred = x - x.mean(axis=0)
        return x if power == 1 else centred**2 if power == 2 else (centred / x.std(axis=0)) ** power

    parts = split(traces, groups)
    return np.stack(
        [welch(*(preprocessed(x, power) for x in parts)) for power in range(1, order + 1)]
    )


def bivariate_t(traces, groups):
    centred = [x - x.mean(axis=0) for x in split(traces, groups)]
    return welch(*(x[:, :, None] * x[:, None, :] for x in centred))


def assert_close(ours, reference):
    assert np.all(np.abs(ours - reference) <= 1e-8 * np.maximum(1, np.abs(reference)))
