"""Random bytes that depend on a seed, a purpose and a trace's index alone."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

_PHILOX_BLOCK_BYTES = 32


class Stream(IntEnum):
    DEFAULTS = 0
    PER_TRACE = 1
    NONCE = 2
    SMN = 3
    HOST_MASKS = 4
    EQUAL_SHARES = 5
    DECLARED_VALUES = 6


def random_rows(seed: int, stream: Stream, start: int, count: int, size: int) -> NDArray[np.uint8]:
    blocks = -(-size // _PHILOX_BLOCK_BYTES)
    generator = np.random.Philox(key=stream << 64 | seed, counter=start * blocks)
    words = generator.random_raw(4 * blocks * count).astype("<u8")
    return words.view(np.uint8).reshape(count, blocks * _PHILOX_BLOCK_BYTES)[:, :size]
