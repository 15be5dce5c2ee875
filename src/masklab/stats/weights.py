"""Hamming weights."""

import numpy as np
from numpy.typing import NDArray


def weights_of(words: NDArray[np.uint32]) -> NDArray[np.float32]:
    bits = np.unpackbits(np.ascontiguousarray(words)[..., None].view(np.uint8), axis=-1)
    return bits.sum(axis=-1, dtype=np.float32)
