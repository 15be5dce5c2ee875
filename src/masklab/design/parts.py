"""Pyjamask's parts as tables and matrices, read off the model that checks the firmware."""

from dataclasses import dataclass

import numpy as np

from masklab.ciphers import pyjamask as model
from masklab.ciphers.rows import unload
from masklab.design.matrices import Bits
from masklab.errors import InputError


@dataclass(frozen=True, eq=False)
class Parts:
    """Index 0 of a matrix is the top row of the state, or the most significant bit of a row."""

    sbox: tuple[int, ...]
    sbox_ands: int
    sbox_xors: int
    row_matrices: tuple[Bits, ...]
    key_row_matrix: Bits
    key_column_matrix: Bits


def _circulant(column: int) -> Bits:
    units = np.uint32(1) << np.arange(32, dtype=np.uint32)[::-1]
    return np.unpackbits(unload([model.multiply(column, units)]), axis=1).T


def pyjamask(block_bits: int) -> Parts:
    """The parts of Pyjamask-96 or Pyjamask-128."""
    cipher = next((each for each in model.CIPHERS if 32 * each.rows == block_bits), None)
    if cipher is None:
        raise InputError(f"Pyjamask has no block of {block_bits!r} bits. Give 96 or 128.")
    sources = [len(step) - 1 for step in model.SBOX_STEPS[cipher.rows]]
    unit_columns = list(np.eye(4, dtype=np.uint32))
    return Parts(
        sbox=tuple(cipher.sbox_table().tolist()),
        sbox_ands=sources.count(2),
        sbox_xors=len(sources) - sources.count(0),  # the NOT only turns an XOR into an XNOR
        row_matrices=tuple(map(_circulant, model.MIX[: cipher.rows])),
        key_row_matrix=_circulant(model.KEY_MIX[0]),
        key_column_matrix=np.array(model.mix_key_columns(unit_columns), np.uint8),
    )
