"""Guesses at the parts of a key, from sums to which each part adds a term of its own."""

import numpy as np

from masklab.stats.inputs import Floats, Singles

ROUNDS, DAMPING = 40, 0.5


def scores_from_sums(terms: Singles, sums: Floats, variances: Floats, prior: Floats) -> Floats:
    """Parts x guesses: log-likelihoods, with the `prior` ones. `terms` is sums x parts x guesses.

    This is belief propagation, in which the other parts' terms together count as Gaussian. As those
    become known they cancel, so it needs far fewer sums than a correlation does.
    """
    messages, start = np.zeros_like(terms), prior.astype(np.float32)
    for _ in range(ROUNDS):
        beliefs = start + messages.sum(axis=0) - messages
        chances = np.exp(beliefs - beliefs.max(axis=2, keepdims=True))
        chances /= chances.sum(axis=2, keepdims=True)
        means = np.einsum("spg,spg->sp", chances, terms)
        spreads = (np.einsum("spg,spg,spg->sp", chances, terms, terms) - means**2).clip(0)
        left = (sums - means.sum(axis=1))[:, None] + means
        noise = (variances + spreads.sum(axis=1))[:, None] - spreads
        errors = left[..., None].astype(np.float32) - terms
        messages *= DAMPING
        messages -= errors**2 * ((1 - DAMPING) / 2 / noise[..., None]).astype(np.float32)
    return prior + messages.sum(axis=0, dtype=float)
