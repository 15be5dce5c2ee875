"""Differential trails through ciphers that substitute each column, then mix each row."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from masklab.design.matrices import Bits, binary_matrix
from masklab.design.sboxes import Sbox, ddt, permutation
from masklab.errors import InputError


@dataclass(frozen=True)
class TrailRound:
    active: int
    #: Minus log2 of the S-box layer's probability; infinite if it cannot happen.
    weight: float
    #: Whether the matrices lead to the next difference.
    follows: bool


def _state(text: str, rows: int, columns: int) -> Bits:
    digits, length = "".join(str(text).split()), -(-rows * columns // 4)
    is_hex = isinstance(text, str) and re.fullmatch(f"[0-9a-fA-F]{{{length}}}", digits)
    if not is_hex or int(digits, 16) >> rows * columns:
        raise InputError(
            f"{text!r} is no difference of {rows} rows of {columns} bits. "
            f"Give a string of {length} hex digits, the top row first."
        )
    bits = f"{int(digits, 16):0{rows * columns}b}"
    return np.array(list(bits), np.uint8).reshape(rows, columns)


def check_trail(
    sbox: Sbox, row_matrices: Iterable[ArrayLike], differences: Iterable[str]
) -> list[TrailRound]:
    """Check a trail, given as the differences around each S-box layer and then the last output.

    The top row is the S-box's most significant bit. The trail is possible if every round follows
    and has a finite weight.
    """
    counts = ddt(permutation(sbox))
    rows = len(counts).bit_length() - 1
    matrices = [binary_matrix(matrix) for matrix in row_matrices]
    if len(matrices) != rows or {each.shape for each in matrices} != {(len(matrices[0]),) * 2}:
        raise InputError(f"The S-box spans {rows} rows. Give {rows} square matrices of one size.")
    states = [_state(text, rows, len(matrices[0])) for text in differences]
    if len(states) < 3 or len(states) % 2 == 0:
        raise InputError(
            f"The trail has {len(states)} differences. Give two for each round, before and after "
            "its S-boxes, and then the last round's output."
        )
    place_values = 1 << np.arange(rows)[::-1]

    def check(before: Bits, after: Bits, output: Bits) -> TrailRound:
        with np.errstate(divide="ignore"):
            weights = rows - np.log2(counts[place_values @ before, place_values @ after])
        mixed = [matrix @ row % 2 for matrix, row in zip(matrices, after, strict=True)]
        active = int(before.any(axis=0).sum())
        return TrailRound(active, float(weights.sum()), np.array_equal(mixed, output))

    return [check(*states[start : start + 3]) for start in range(0, len(states) - 1, 2)]
