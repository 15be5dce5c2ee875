"""Least squares for a sum of delayed terms that all pass through one pulse.

The fit is bilinear, in the weights and in the pulse. It works on sums of products alone, so that
any part of the traces or of the code can be left out at little cost.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from masklab.flow.response import PULSE_CYCLES, SPAN
from masklab.stats.inputs import Floats, Singles

#: The delay at which the terms show most may be any of the first so many of a span.
PLACES = 3
LAGS = PLACES + SPAN + PULSE_CYCLES - 2
CYCLES_AT_ONCE = 16
MOST_TERMS, MOST_TURNS = 64, 30
#: The fit ends once a turn explains less than this part of all variance more.
SETTLED = 1e-6
#: A term must explain so many times the variance that is left in a sample. That is far above
#: chance, since neighbouring samples share noise. It must also explain this part of all variance.
SIGNIFICANT, NOTABLE = 100, 5e-5


class Moments(NamedTuple):
    #: Components x lags, twice over, and components x lags x the samples of a cycle.
    of_terms: Floats
    with_samples: Floats
    of_samples: float
    samples: int

    @classmethod
    def of(cls, terms: Singles, cycles: NDArray[np.intp], samples: Singles) -> Self:
        """`terms` is all cycles x traces x components, and `samples` is as `by_cycle` gives it."""
        count, phases = terms.shape[2], samples.shape[2]
        of_terms, with_samples = np.zeros((count * LAGS,) * 2), np.zeros((count * LAGS, phases))
        for start in range(0, len(cycles), CYCLES_AT_ONCE):
            sources = cycles[start : start + CYCLES_AT_ONCE, None] - np.arange(LAGS)
            lagged = terms[sources.clip(0)] * (sources >= 0)[..., None, None]
            rows = lagged.transpose(0, 2, 3, 1).reshape(-1, count * LAGS)
            of_terms += rows.T @ rows
            with_samples += rows.T @ samples[start : start + CYCLES_AT_ONCE].reshape(-1, phases)
        return cls(
            of_terms.reshape(count, LAGS, count, LAGS),
            with_samples.reshape(count, LAGS, phases),
            float(np.square(samples, dtype=float).sum()),
            samples.size,
        )

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls._make(sum(column) for column in zip(*parts, strict=True))


class Fit(NamedTuple):
    #: Components x `SPAN`, and `PULSE_CYCLES` x the samples of a cycle.
    weights: Floats
    pulse: Floats
    #: The lag at which the span starts.
    place: int

    def explained(self, moments: Moments) -> float:
        """By how much it lowers the sum of squared errors."""
        response = np.zeros_like(moments.with_samples)
        for delay, weights in enumerate(self.weights.T, self.place):
            response[:, delay : delay + PULSE_CYCLES] += weights[:, None, None] * self.pulse
        energy = np.tensordot(moments.of_terms, response, 2)
        return float((response * (2 * moments.with_samples - energy)).sum())

    def sums(self, terms: Singles) -> Singles:
        """From cycles x traces x components to the weighted sum that shows in each cycle."""
        sums = np.zeros(terms.shape[:2], np.float32)
        for delay, weights in enumerate(self.weights.T.astype(np.float32)):
            sums[delay:] += terms[: len(terms) - delay] @ weights
        return sums

    def samples(self, sums: Singles, cycles: NDArray[np.intp]) -> Singles:
        """Those cycles x traces x their samples."""
        sources = cycles[:, None] - self.place - np.arange(PULSE_CYCLES)
        lagged = sums[sources.clip(0)] * (sources >= 0)[..., None]
        return lagged.swapaxes(1, 2) @ self.pulse.astype(np.float32)


def _few_weights(products: Floats, targets: Floats, least_gain: float) -> Floats:
    """Takes terms while they explain enough, and then drops those that later ones made needless."""
    left, unexplained, chosen = products.copy(), targets.copy(), list[int]()
    smallest = 1e-7 * products.diagonal() + 1e-30
    while len(chosen) < MOST_TERMS:
        gains = np.where(left.diagonal() > smallest, unexplained**2, 0) / left.diagonal().clip(
            smallest
        )
        if gains[best := int(gains.argmax())] < least_gain:
            break
        chosen.append(best)
        column = left[:, best] / left[best, best]
        unexplained -= column * unexplained[best]
        left -= np.outer(column, left[best])
    weights = np.zeros(len(targets))
    while chosen:
        inverse = np.linalg.inv(products[np.ix_(chosen, chosen)])
        solution = inverse @ targets[chosen]
        losses = solution**2 / inverse.diagonal()
        if losses.min() >= least_gain:
            weights[chosen] = solution
            break
        del chosen[losses.argmin()]
    return weights


def fit(moments: Moments, pulse: Floats, place: int, ridge: float) -> Fit:
    """From a guess at the pulse. `ridge` shrinks the weights of terms that are much alike."""
    count = len(moments.of_terms)
    components = np.arange(count).repeat(SPAN)[:, None]
    lags = place + np.tile(np.arange(SPAN), count)[:, None] + np.arange(PULSE_CYCLES)
    products = moments.of_terms[
        components[..., None, None], lags[..., None, None], components, lags
    ]
    targets = moments.with_samples[components, lags]
    found = Fit(np.zeros((count, SPAN)), pulse, place)
    explained = 0.0
    for _ in range(MOST_TURNS):
        of_weights = np.einsum("akbl,kl->ab", products, pulse @ pulse.T)
        of_weights += ridge * of_weights.diagonal().mean() * np.eye(len(of_weights))
        left = (moments.of_samples - explained) / moments.samples
        least_gain = max(SIGNIFICANT * left, NOTABLE * moments.of_samples)
        weights = _few_weights(of_weights, np.einsum("akp,kp->a", targets, pulse), least_gain)
        if not weights.any():
            break
        of_pulse = np.einsum("akbl,a,b->kl", products, weights, weights, optimize=True)
        pulse = np.linalg.lstsq(of_pulse, np.einsum("akp,a->kp", targets, weights), rcond=None)[0]
        found = Fit(weights.reshape(count, SPAN), pulse, place)
        earlier, explained = explained, found.explained(moments)
        if abs(explained - earlier) < SETTLED * moments.of_samples:
            break
    return found
