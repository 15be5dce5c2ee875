"""Estimates, without attacking, what a trace tells of a secret bit and how many traces that takes.

Each step errs in the attacker's favour: bits count as independent, and every search as successful.
"""

import math
from collections.abc import Sequence
from decimal import Decimal, localcontext

import numpy as np

from masklab.attacks.worst_case.method import Method
from masklab.flow.words import BITS
from masklab.stats.factorisation import Products
from masklab.stats.inputs import Floats, Singles
from masklab.stats.power import normal_nodes
from masklab.stats.ranking import log2_rank

#: The keys that are tried after each lot of traces.
LOG2_KEYS = 20
TEXTS, TRIALS, RANK_BINS = 64, 9, 128
#: A profile has errors of its own, so the traces are divided by this.
MARGIN = 2
#: A smaller mean square than 10 to minus this is raised to it.
DIGITS = 40
TINY = 1e-300


def _of_even_star(sizes: Sequence[int], singles: Floats, pairs: Floats) -> list[float]:
    """With many digits, since its terms of both signs cancel to a tiny rest."""
    with localcontext(prec=DIGITS + 10):
        own, *others = (Decimal(min(each, 1 - 1e-9)) for each in singles)
        total, sums = Decimal(0), [Decimal(0)] * len(sizes)
        for ones in range(sizes[0] + 1):
            evens, odds, zeros = [], [], sizes[0] - ones
            for size, single, pair in zip(sizes[1:], others, map(Decimal, pairs), strict=True):
                plus = (1 + single) * (1 + pair) ** zeros * (1 - pair) ** ones
                minus = (1 - single) * (1 - pair) ** zeros * (1 + pair) ** ones
                evens.append((plus + minus) ** size)
                odds.append((plus - minus) ** size)
            weight = (
                math.comb(sizes[0], ones)
                * (1 + own) ** zeros
                * (1 - own) ** ones
                * math.prod(evens)
            )
            total += weight
            ratios = [1, *(odd / even for odd, even in zip(odds, evens, strict=True))]
            sums = [sum_ + (-1) ** ones * weight * r for sum_, r in zip(sums, ratios, strict=True)]
        return [math.log(max(float(each / total), 10**-DIGITS)) for each in sums]


def of_stars(sizes: Sequence[int], squares: Floats) -> Floats:
    """Stars x groups: the logarithm of each result's mean square, from that of each input.

    It is the sum of all products of inputs that make up the result, each of which is squared. So
    the star's own formula gives it, on the inputs' squares. Those are averaged within each group.
    """
    if not sizes[1:]:
        return sizes[0] * np.log(squares.mean(axis=1, keepdims=True) + TINY)
    widths = [sizes[0], *(width for size in sizes[1:] for width in (size, size * sizes[0]))]
    means = np.add.reduceat(squares, np.cumsum(widths) - widths, axis=1) / widths
    # Stars that are within 2% of each other count as one.
    rounded = np.exp(np.round(50 * np.log(means.clip(TINY, 0.99))) / 50)
    distinct, rows = np.unique(rounded, axis=0, return_inverse=True)
    found = [_of_even_star(sizes, np.append(row[0], row[1::2]), row[2::2]) for row in distinct]
    return np.array(found)[rows.ravel()]


def log_least_spread(shares: int) -> float:
    """The logarithm of a factor by which seeing 32 columns together spreads a star's result.

    It is exact for the permanent of one matrix of products, and a whole star's is larger.
    """
    return float(np.log1p(np.arange(shares) / BITS).sum())


def overlaps(products: Products, precisions: Singles) -> Floats:
    """For each group of a factorisation: the mean squared bias of a bit, once the search is done.

    This is the fixed point of message passing (its state evolution) from a start at the truth,
    which no search can beat.
    """
    nodes, weights = normal_nodes(61)
    # Products of the same groups, and of about the same precision, count as one kind.
    levels = np.rint(4 * np.log2(precisions + 1e-9)).astype(int)
    kinds = np.column_stack([products.factors // products.size, levels])[products.degrees > 1]
    kinds, counts = np.unique(kinds, axis=0, return_counts=True)
    groups, variances = kinds[:, :-1], 2 ** (-kinds[:, -1] / 4)
    known = np.ones(products.groups + 1)  # the last is for a factor of all ones
    for _ in range(300):
        # What is not yet known of the other columns adds to the noise of a product.
        whole = known[groups].prod(axis=1)
        gains = counts * whole / (variances + BITS * (1 - whole)) / products.size
        ratios = np.bincount(groups.ravel() % len(known), gains.repeat(groups.shape[1]), len(known))
        ratios = (ratios / (known + TINY))[:-1, None]
        known[:-1] = np.tanh(ratios + np.sqrt(ratios) * nodes).dot(weights).clip(0)
    return known[:-1]


def log10_traces(method: Method) -> float | None:
    """For an even chance that the first stage's key is among those that are tried. It is below 0
    where one trace is more than enough."""
    from scipy.special import logsumexp

    stage, logs = method.stages[0], method.information()
    is_used = (stage.part_of >= 0) & (logs > -np.inf)
    if not is_used.any():
        return None
    targets, parts, logs = method.targets[is_used], stage.part_of[is_used], logs[is_used]
    # A bias near 1 tells more than its square says.
    squares = np.exp(logs).clip(max=1 - 1e-6)
    logs = logs - np.log1p(-squares)
    # Some columns show far better than the rest, and it is the rest that decide.
    unit = np.median([logsumexp(logs[parts == part]) for part in np.unique(parts)])
    logs = np.minimum(logs, unit + 20)
    rng, no_key = np.random.default_rng(0), np.zeros_like(stage.changes[0][0])
    texts = rng.integers(0, 256, (TEXTS, method.model.subject.options.cipher.block_bytes), np.uint8)
    secrets, rows = np.unique(targets[:, 0], return_inverse=True)
    places = targets[:, 1:].astype(np.uint32)
    # Let guess 0 be right. Scores then have these means, and these deviations in some trials.
    sizes = np.exp((logs - unit) / 2)[:, None].astype(np.float32) / np.float32(TEXTS**0.5)
    noise = rng.standard_normal((len(targets), TEXTS, TRIALS), np.float32)
    in_parts = np.arange(len(stage.forms))[:, None] == parts
    means, deviations, right = [], [], None
    for words in method.predictions(stage, no_key, secrets.tolist(), texts):
        signals = sizes * (1 - 2 * (words[rows] >> places & 1).astype(np.float32))
        right = signals if right is None else right
        means.append(in_parts @ (signals * right).sum(axis=1))
        deviations.append(in_parts @ (signals[:, None] @ noise)[:, 0])
    expected, spreads = (
        np.where(stage.is_guess, np.transpose(means), -1e30),
        np.transpose(deviations),
    )
    truth = np.zeros(len(stage.forms), np.uint8)
    allowed = LOG2_KEYS if len(method.stages) == 1 else 0.5

    def succeeds(scaled_traces: float) -> bool:
        ranks = [
            log2_rank(expected + each / scaled_traces**0.5, truth, RANK_BINS) for each in spreads
        ]
        return bool(np.median(ranks) <= allowed)

    low, high = -3.0, 13.0
    for _ in range(10):
        low, high = (
            (low, middle) if succeeds(10 ** (middle := (low + high) / 2)) else (middle, high)
        )
    return float(low - unit / np.log(10) - np.log10(MARGIN))
