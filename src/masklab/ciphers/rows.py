"""Between blocks, rows of big-endian words, and the 32 columns of those rows.

Column 0 is the words' most significant bit, and row 0 the most significant bit of a column.
"""

import numpy as np

from masklab.ciphers.base import Bytes, State


def load(blocks: Bytes) -> State:
    words = np.ascontiguousarray(np.atleast_2d(blocks)).view(">u4")
    return list(words.T.astype(np.uint32, order="C"))


def unload(state: State) -> Bytes:
    return np.stack(np.broadcast_arrays(*state), axis=1).astype(">u4").view(np.uint8)


def to_columns(state: State) -> Bytes:
    bits = np.unpackbits(unload(state), axis=1).reshape(-1, len(state), 32)
    columns = bits[:, 0]
    for row in range(1, len(state)):
        columns = columns << np.uint8(1) | bits[:, row]
    return columns


def from_columns(columns: Bytes, rows: int) -> State:
    bits = [np.atleast_2d(columns) >> shift & 1 for shift in reversed(range(rows))]
    return load(np.packbits(np.hstack(bits), axis=1))
