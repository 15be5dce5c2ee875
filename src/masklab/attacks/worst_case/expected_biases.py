"""Forecasts the bias that one trace gives each target, from those of the bits that leak."""

import numpy as np
from numpy.typing import NDArray

from masklab.attacks.worst_case import forecast
from masklab.attacks.worst_case.biased_bits import BiasedBits, Source
from masklab.attacks.worst_case.mask_free_sums import Family
from masklab.stats.inputs import Floats


def log_squared_biases(
    biased: BiasedBits, is_wanted: NDArray[np.bool_], of_classes: Floats
) -> Floats:
    """For each wanted target, the logarithm of its mean squared bias, were the columns independent.
    `of_classes` has the mean squared bias of each class of leaking bits."""
    families, sources = biased.families, biased.sources[is_wanted]
    squares, logs = np.append(0, of_classes), np.zeros(len(sources))
    is_of_blocks = biased.is_of_blocks[sources[:, 0]]
    logs[~is_of_blocks] = _of_stars(families, sources[~is_of_blocks], squares)
    if biased.blocks:
        feeding, fed = biased.sources_of_blocks(np.arange(1 + biased.blocks.count))
        of_uses = np.exp(_of_stars(families, feeding, squares))
        of_blocks = np.bincount(np.abs(fed), of_uses, 1 + biased.blocks.count).clip(max=1)
        logs[is_of_blocks] = _of_stars(families, sources[is_of_blocks], of_blocks)
    secrets = biased.secret_numbers[is_wanted]
    best = np.full(len(biased.sources), -np.inf)
    np.maximum.at(best, secrets, logs)
    return np.maximum(logs, _of_covers(families, sources, squares, best[secrets]))


def _of_stars(families: list[Family], sources: Source, squares: Floats) -> Floats:
    """Covers are left at -inf."""
    logs = np.full(len(sources), -np.inf)
    for number in np.unique(sources[:, 0]):
        if (family := families[number]).covers:
            continue
        _, stars, groups, bits = sources[rows := sources[:, 0] == number].T
        whole = family.whole_stars or family
        found = forecast.of_stars(whole.sizes, squares[np.abs(whole.inputs[stars, bits])])
        logs[rows] = found[np.arange(len(groups)), groups]
        if family.whole_stars:
            logs[rows] -= forecast.log_least_spread(family.sizes[0])
    return logs


def _of_covers(families: list[Family], sources: Source, squares: Floats, best: Floats) -> Floats:
    """Stars are left at -inf. `best` is that of the best star for each source's secret bit.

    A better attack would join that star with the pairs of its shares. So a share that is in no
    pair counts for as much as it does in the star.
    """
    logs = np.full(len(sources), -np.inf)
    for number in np.unique(sources[:, 0]):
        if covers := (family := families[number]).covers:
            _, stars, _, bits = sources[rows := sources[:, 0] == number].T
            factors = squares[np.abs(family.inputs[stars, bits].T)]
            singles = factors[: covers.shares]
            singles[:] = singles.clip(np.exp(best[rows] / covers.shares))
            logs[rows] = covers.log_total_of_all(factors)
    return logs
