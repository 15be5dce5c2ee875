"""How much one trace shows of the shares, whether or not any attack can use it."""

from typing import NamedTuple

import numpy as np

from masklab.attacks.worst_case.mask_free_sums import leaking_groups, xored
from masklab.attacks.worst_case.search import Attacker
from masklab.flow.graph import NONE
from masklab.flow.words import BITS

#: Groups of words are alike, so only so many are looked at, and in each so many words.
MOST_GROUPS, MOST_WORDS = 64, 8


class Exposure(NamedTuple):
    #: Without noise, of the median sample that depends on the data.
    sample_variance: float
    #: In bits: what a linear estimate learns of each bit of the sharing that shows best.
    of_a_bit: float
    #: In bits: what the weights of a word and of its products say of it, if all the words that it
    #: is multiplied with are known. It is the mean over the words that are multiplied, and a bound
    #: that takes a word for Gaussian. So it may pass 32, by the margin with which the word is read.
    of_a_share: float | None


def _of_a_share(attacker: Attacker) -> float | None:
    estimator, rng = attacker.estimator, np.random.default_rng(0)
    groups, bits = leaking_groups(estimator.model), []
    partners_of = groups.partners()
    for group in rng.permutation(len(groups.members))[:MOST_GROUPS]:
        words = rng.permutation(groups.members[group])[:MOST_WORDS]
        partners = np.vstack([[[NONE]], *(groups.members[n] for n in partners_of[group])])
        products = xored(words, partners.astype(np.int32)).reshape(-1, 2)
        pools = np.tile(np.minimum(np.arange(len(partners)), 1), len(words))
        explained = estimator.explained(estimator.model.sums(products), pools)
        for ratios in (explained / (1 - explained) / BITS).reshape(len(words), -1):
            signs = rng.choice([-1.0, 1.0], (len(partners), BITS))
            bits.append(np.linalg.slogdet(np.eye(BITS) + signs.T * ratios @ signs)[1] / np.log(4))
    return float(np.mean(bits)) if bits else None


def of(attacker: Attacker) -> Exposure:
    estimator, model = attacker.estimator, attacker.estimator.model
    doubts = np.append(1, estimator.doubts)[np.abs(model.classes(model.structure.sharings))]
    of_bits = np.minimum(-np.log2(doubts) / 2, 1).mean(axis=(1, 2))
    variance = float(np.median(model.variances)) if len(model.cycles) else 0.0
    return Exposure(variance, float(of_bits.max(initial=0)), _of_a_share(attacker))
