"""The bias of an XOR of bits, from the biases of those bits and of XORs of two.

A bit's bias is P(0) - P(1). A star is a group of bits at its centre, and other groups of which each
bit has been seen XORed with each bit of the centre. Its work grows as 2 to the size of the centre,
unless it has no other group.
"""

from collections.abc import Sequence

import numpy as np

from masklab import _native, compute
from masklab.stats.inputs import Integers, Singles


def of_stars(sizes: Sequence[int], stars: Integers, biases: Singles) -> Singles:
    """`sizes` are those of the groups, the centre's first, and `biases` is rows x traces.

    A star lists rows: those of its centre, and for each other group its own and then, for each bit
    of the centre, those of its XORs with the group. Each star gets a row for each group: the bias
    of the XOR of all of the centre, and then of that with all of each other group.
    """
    traces = biases.shape[1]
    if padding := -traces % _native.PARITY_LANES:
        biases = np.pad(biases, ((0, 0), (0, padding)))
    results = np.empty((len(stars) * len(sizes), biases.shape[1]), np.float32)
    rows = np.ascontiguousarray(stars, np.uint32)
    _native.star_parities(sizes, rows, np.ascontiguousarray(biases), results, compute.native())
    return results[:, :traces]
