"""Try thousands of factors at once for the one that makes a linear system solvable."""

from collections.abc import Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray

from masklab.circuits.linear import combine, set_bits
from masklab.circuits.tables import input_functions

LANES = 64
# A word's lanes try every choice from six basis functions, XORed with six fixed ones.
_ALL, *_CHOICES = input_functions(6)
_PATTERNS = [*_CHOICES, *[_ALL] * 6]


def find_factor(
    basis: Sequence[int], targets: Sequence[int], checks: Sequence[int], words: int, rng: Random
) -> int | None:
    """A g such that, for some h, g & h agrees with an XOR of targets under all parity checks.

    Both g and h are XORs of the basis. Each word holds 64 trials, one in each bit.
    """
    size = max(function.bit_length() for function in (*basis, *targets, *checks))
    functions, parities = _matrix(basis, size), _matrix(checks, size).T
    products = np.stack([_lanes((functions * function) @ parities) for function in functions])
    draws = np.frombuffer(rng.randbytes(2 * len(_PATTERNS) * words), "<u2")
    picks = draws.reshape(-1, words) % len(basis)
    # In every fourth word the fixed picks cancel: designed boxes have very sparse factors.
    fixed = picks[len(_CHOICES) :, ::4]
    fixed[1::2] = fixed[::2]
    systems = np.zeros((words, len(basis) + len(targets), len(checks)), np.uint64)
    for pattern, picked in zip(_PATTERNS, picks, strict=True):
        systems[:, : len(basis)] ^= products[picked] & np.uint64(pattern)
    systems[:, len(basis) :] = _lanes(_matrix(targets, size) @ parities)

    solved = _has_dependent(np.ascontiguousarray(systems.transpose(1, 2, 0)), len(basis))
    # A lane's number is its choice; the picks above those six are in every lane.
    masks = [
        combine([1 << int(pick) for pick in picks[:, word]], lane | -LANES)
        for word in np.flatnonzero(solved)
        for lane in set_bits(int(solved[word]))
    ]
    return combine(basis, min(masks, key=int.bit_count)) if masks else None


def _has_dependent(vectors: NDArray[np.uint64], first: int) -> NDArray[np.uint64]:
    """Eliminate (vector, bit, word) in place; mark lanes where one from `first` on vanishes."""
    vanished = np.zeros(vectors.shape[2], np.uint64)
    scratch = np.empty_like(vectors)
    for index, vector in enumerate(vectors):
        if index >= first:
            vanished |= ~np.bitwise_or.reduce(vector, axis=0)
        pivot = vector.copy()
        pivot[1:] &= ~np.bitwise_or.accumulate(vector[:-1], axis=0)
        later, spare = vectors[index + 1 :], scratch[index + 1 :]
        has_pivot = np.bitwise_or.reduce(np.bitwise_and(later, pivot, out=spare), axis=1)
        later ^= np.bitwise_and(has_pivot[:, None], vector, out=spare)
    return vanished


def _matrix(functions: Sequence[int], size: int) -> NDArray[np.float32]:
    """Floats, because their matrix product is fast, and exact at these sizes."""
    length = size // 8 + 1
    packed = np.frombuffer(b"".join(f.to_bytes(length, "little") for f in functions), np.uint8)
    return np.unpackbits(packed, bitorder="little").reshape(-1, 8 * length).astype(np.float32)


def _lanes(sums: NDArray[np.float32]) -> NDArray[np.uint64]:
    """The parity of each sum, in all lanes."""
    return (-(sums.astype(np.int64) & 1)).view(np.uint64)
