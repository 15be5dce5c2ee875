"""The slow searches behind Pyjamask's design figures, on the cipher's own word arithmetic."""

import itertools

import numpy as np
import pytest

from masklab import design
from masklab.ciphers.pyjamask import KEY_MIX, MIX, inverse, multiply
from masklab.stats.weights import weights_of

pytestmark = pytest.mark.acceptance


def light_words(most):
    """In batches, a rotation of every word with 1 to `most` bits set. Circulants treat them alike."""
    halves = np.arange(1 << 16, dtype=np.uint32)
    by_weight = [halves[weights_of(halves) == weight] for weight in range(most + 1)]
    for high, low in itertools.product(range(most + 1), repeat=2):
        if low and high + low <= most:
            yield (by_weight[high][:, None] << 16 | by_weight[low][by_weight[low] & 1 == 1]).ravel()


def test_branch_numbers_by_a_search_of_the_inputs_alone():
    """A pair lighter than 12 would have at most 10 input bits."""
    parts, found = design.pyjamask(128), []
    for column in (*MIX, KEY_MIX[0]):
        pairs = (weights_of(x) + weights_of(multiply(column, x)) for x in light_words(10))
        found.append(int(min(weights.min() for weights in pairs)))
    print("\nbranch numbers of M0 to M3 and MK:", *found)
    matrices = (*parts.row_matrices, parts.key_row_matrix)
    assert found == [design.branch_number(matrix) for matrix in matrices] == [12] * 5


def test_no_one_row_trail_beats_table_7():
    """Section 4.1. With under 45 active S-boxes in five rounds, or 54 in six, some round has 8 at most."""
    order, best = MIX[2::-1], {5: np.inf, 6: np.inf}
    for words, phase in itertools.product(light_words(8), range(3)):
        chain = [words]
        for step in range(5):
            earlier = multiply(inverse(order[(phase - step - 1) % 3]), chain[0])
            chain = [earlier, *chain, multiply(order[(phase + step) % 3], chain[-1])]
        weights = np.array([weights_of(each) for each in chain])
        for rounds in best:
            windows = np.lib.stride_tricks.sliding_window_view(weights, rounds, axis=0)
            best[rounds] = min(best[rounds], int(windows.sum(axis=-1).min()))
    print(f"\nfewest active S-boxes found in one-row trails: {best[5]} in 5 rounds, {best[6]} in 6")
    assert best[5] == 43 and best[6] >= 48
