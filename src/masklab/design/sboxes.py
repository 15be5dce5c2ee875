"""How an S-box passes on differences, linear masks and algebraic degree."""

import math
from collections.abc import Iterable
from fractions import Fraction
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from masklab.circuits.tables import INPUT_BITS, parse_table
from masklab.errors import InputError

Sbox = str | Iterable[int]
Integers = NDArray[np.int64]
MAX_ROUNDS = 1000


def _table(sbox: Sbox) -> Integers:
    return np.array(parse_table(sbox, output_bits=INPUT_BITS[-1]), np.int64)


def _output_values(table: Integers) -> int:
    return 1 << int(table.max()).bit_length()


def permutation(sbox: Sbox) -> Integers:
    table = _table(sbox)
    if missing := set(range(len(table))) - set(table.tolist()):
        raise InputError(f"The S-box never gives {min(missing):#x}. Give a permutation.")
    return table


def ddt(sbox: Sbox) -> Integers:
    """Entry [a, b] counts the inputs x with S(x) xor S(x xor a) = b."""
    table = _table(sbox)
    inputs, columns = np.arange(len(table)), _output_values(table)
    return np.array([np.bincount(table ^ table[inputs ^ a], minlength=columns) for a in inputs])


def lat(sbox: Sbox) -> Integers:
    """Entry [a, b] counts the inputs x with a.x = b.S(x), less half of all inputs."""
    from scipy.linalg import hadamard  # slow to import

    table = _table(sbox)
    signs = hadamard(_output_values(table), float)[table]
    return (hadamard(len(table), float) @ signs).astype(np.int64) // 2


def _product_degrees(table: Integers) -> list[int]:
    """Entry i: the highest degree of a product of at most i output bits."""
    values = np.arange(len(table))
    bits = len(table).bit_length() - 1
    # Column u is the product of the output bits in u; the Moebius transform gives its monomials.
    monomials = table[:, None] & values == values
    for bit in range(bits):
        halves = monomials.reshape(-1, 2, 1 << bit, len(table))
        halves[:, 1] ^= halves[:, 0]
    weights = np.array([value.bit_count() for value in range(len(table))])
    degrees = (monomials * weights[:, None]).max(axis=0)
    return [int(degrees[weights <= factors].max()) for factors in range(bits)]


def degree_bounds(sbox: Sbox, block_bits: int, rounds: int) -> list[int]:
    """Upper bounds on the algebraic degree after 1, 2, ... rounds of a full S-box layer.

    They hold for any linear layer. Each is the lesser of the product of degrees and the bound of
    Boura, Canteaut and De Cannière (2011).
    """
    products = _product_degrees(permutation(sbox))
    bits = len(products)
    if not isinstance(block_bits, Integral) or block_bits < bits or block_bits % bits:
        raise InputError(
            f"{bits}-bit S-boxes cannot fill a block of {block_bits!r} bits. "
            f"Give a positive multiple of {bits}."
        )
    if not isinstance(rounds, Integral) or not 1 <= rounds <= MAX_ROUNDS:
        raise InputError(f"Cannot bound {rounds!r} rounds. Give from 1 to {MAX_ROUNDS}.")
    gamma = max(Fraction(bits - i, bits - products[i]) for i in range(1, bits))
    bounds = [1]
    for _ in range(rounds):
        saturated = math.floor(block_bits - (block_bits - bounds[-1]) / gamma)
        bounds.append(min(bounds[-1] * products[1], saturated))
    return bounds[1:]
