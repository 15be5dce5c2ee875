"""Which parts of the core make a leak: each is tested by itself, and without noise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.flow.graph import COMPONENTS
from masklab.flow.replay import Replay
from masklab.flow.terms import PARTS, part_weights
from masklab.stats.chi2 import Chi2Test
from masklab.stats.inputs import Floats
from masklab.stats.multivariate import MultivariateTTest
from masklab.stats.ttest import TTest
from masklab.traces.base import Regroup

#: Without noise a leak shows early, so the test starts small and grows only as needed.
FIRST_TRACES, GROWTH, MOST_TRACES = 256, 4, 1 << 16
#: For each step: the cycles of all its runs, and its leaks times its runs.
MOST_CYCLES, MOST_TRIALS = 2 * 10**9, 4 * 10**6
THRESHOLD = 5.5
PAIRS_AT_ONCE = 1 << 18

#: Leaks x cycles of a leak x runs x parts.
Weights = NDArray[np.uint8]


class Leak(NamedTuple):
    order: int
    cycles: tuple[int, ...]


def leaking_parts(
    replay: Replay, leaks: Sequence[Leak], regroup: Regroup | None, alternatives: int = 1
) -> list[list[int]]:
    """For each leak its indices into `PARTS`, the strongest first. Give strong leaks first too.

    Of so many `alternatives` in a row, it is enough to explain one.
    """
    is_weighed = dict(zip(COMPONENTS, replay.options.weighed_components(), strict=True))
    parts = np.flatnonzero([is_weighed[name] for name in PARTS])
    most = min(replay.options.traces, MOST_TRACES, MOST_CYCLES // replay.cycles_to_end)
    causes: list[list[int]] = [[] for _ in leaks]
    waiting, count = list(range(len(leaks))), FIRST_TRACES
    while waiting:
        runs, groups = replay.tested_runs(0, count, regroup)
        cycles = np.unique([cycle for index in waiting for cycle in leaks[index].cycles])
        weights, done = part_weights(replay, replay.inputs(0, runs), cycles)
        by_cycle, groups = weights[:done, :, parts].swapaxes(0, 1), groups[:done]
        if np.ptp(groups) == 0:
            break
        for kind in {(leaks[index].order, len(leaks[index].cycles)) for index in waiting}:
            alike = [i for i in waiting if (leaks[i].order, len(leaks[i].cycles)) == kind]
            places = np.searchsorted(cycles, [leaks[index].cycles for index in alike])
            for index, t in zip(alike, _t_of_parts(kind[0], by_cycle[places], groups), strict=True):
                causes[index] = [
                    int(parts[i]) for i in np.argsort(-t, kind="stable") if t[i] > THRESHOLD
                ]
        if done < count or count >= most:
            break
        count = min(GROWTH * count, most)
        explained = {index // alternatives for index, found in enumerate(causes) if found}
        waiting = [index for index in waiting if index // alternatives not in explained]
        waiting = waiting[: MOST_TRIALS // count]
    return causes


def _t_of_parts(order: int, weights: Weights, groups: NDArray[np.uint8]) -> Floats:
    """Leaks x parts: |t| of each part of a leak's last cycle."""
    if order == 2:
        step = max(PAIRS_AT_ONCE // len(groups), 1)
        chunks = np.split(weights, range(step, len(weights), step))
        t = np.concatenate([_t_of_products(chunk, groups) for chunk in chunks])
    elif weights.shape[1] > 1:
        t = np.array([[_t_of_points(part, groups) for part in leak.T] for leak in weights])
    else:
        test = TTest(order) if order else Chi2Test()
        test.update(weights[:, 0].swapaxes(0, 1).reshape(len(groups), -1), groups)
        t = np.atleast_2d(test.result())[-1].reshape(len(weights), -1)
    return np.nan_to_num(np.abs(t))


def _t_of_points(samples: NDArray[np.uint8], groups: NDArray[np.uint8]) -> float:
    test = MultivariateTTest(range(samples.shape[1]))
    test.update(samples, groups)
    return float(test.result()[0])


def _t_of_products(weights: Weights, groups: NDArray[np.uint8]) -> Floats:
    """At order 2 a part may leak together with any other of the first cycle."""
    means, errors = [], 0.0
    for group in (0, 1):
        values = weights[:, :, groups == group].astype(float)
        values -= values.mean(axis=2, keepdims=True)
        first, last, count = values[:, 0].swapaxes(1, 2), values[:, -1], values.shape[2]
        means.append(first @ last / count)
        errors += np.maximum(first**2 @ last**2 / count - means[-1] ** 2, 0) / count
    # Products that never vary differ by rounding at most, or else they leak.
    return (np.abs(means[0] - means[1]) / np.sqrt(errors + 1e-12)).max(axis=1)
