"""Diffusion and cost of binary matrices. The product is `matrix @ bits % 2`."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from masklab.circuits.linear import Span
from masklab.circuits.paar import paar
from masklab.errors import InputError
from masklab.stats.weights import weights_of

Bits = NDArray[np.uint8]
MAX_SIZE, MAX_BRANCH_SIZE = 128, 32


def binary_matrix(matrix: ArrayLike) -> Bits:
    try:
        array = np.asarray(matrix)
    except ValueError:
        raise InputError("The matrix's rows differ in length. Make them equal.") from None
    if array.ndim != 2 or not array.size or not np.isin(array, (0, 1)).all():
        raise InputError("That is not a binary matrix. Give a list of rows, each of 0s and 1s.")
    if max(array.shape) > MAX_SIZE:
        raise InputError(f"The matrix is {_size(array)}. Give at most {MAX_SIZE} a side.")
    return array.astype(np.uint8)


def _size(matrix: Bits) -> str:
    return "{} × {}".format(*matrix.shape)


def _masks(matrix: Bits) -> list[int]:
    return [sum(bit << index for index, bit in enumerate(row)) for row in matrix.tolist()]


def inverse(matrix: ArrayLike) -> Bits:
    """The inverse over GF(2)."""
    bits = binary_matrix(matrix)
    size = len(bits)
    if bits.shape != (size, size):
        raise InputError(f"A {_size(bits)} matrix has no inverse. Give a square one.")
    rows = Span(_masks(bits))
    if len(rows) < size:
        raise InputError("The matrix is singular over GF(2). Give an invertible one.")
    masks = [rows.express(1 << index) for index in range(size)]
    return np.array([[mask >> index & 1 for index in range(size)] for mask in masks], np.uint8)


def _lightest_images(matrix: Bits) -> Iterator[int]:
    """The least weight of an output, for inputs of weight 1, 2, ..."""
    columns = np.array(_masks(matrix.T), np.uint32)
    # Images are ordered by their input's last set bit; `ends[j]` of them come before bit j.
    images, ends = np.zeros(1, np.uint32), [1] * len(columns)
    for _ in columns:
        parts = [images[:end] ^ column for end, column in zip(ends, columns, strict=True)]
        images, ends = np.concatenate(parts), np.cumsum([0, *map(len, parts[:-1])]).tolist()
        yield int(weights_of(images).min())


def branch_number(matrix: ArrayLike) -> int:
    """The least weight of an input and its output together, over all inputs but zero. Exact.

    This is the differential branch number; the linear one is that of the transpose.
    """
    forwards = binary_matrix(matrix)
    if max(forwards.shape) > MAX_BRANCH_SIZE:
        raise InputError(
            f"The matrix is {_size(forwards)}, too large to search. "
            f"Give at most {MAX_BRANCH_SIZE} a side."
        )
    best = len(forwards) + 1
    sides = zip(_lightest_images(forwards), _lightest_images(inverse(forwards)), strict=True)
    for weight, lightest in enumerate(sides, 1):
        best = min(best, weight + min(lightest))
        if best <= 2 * (weight + 1):  # every pair not yet seen is heavier on both sides
            break
    return best


def xor_count(matrix: ArrayLike) -> int:
    """The two-input XORs that Paar's algorithm needs. Ties go to the first pair of columns."""
    bits = binary_matrix(matrix)
    xors, _ = paar(_masks(bits), bits.shape[1])
    return len(xors)
