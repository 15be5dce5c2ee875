"""SimpleSerial 2.1 frames for many runs at once, a row each. `protocol` is the plain reference."""

import numpy as np

from masklab.bench.protocol import CRC_STEPS
from masklab.ciphers.base import Bytes


def framed(header: bytes, data: Bytes) -> Bytes:
    """`header` is all that stands before the length."""
    start = len(header) + 2
    frames = np.zeros((len(data), start + data.shape[1] + 2), np.uint8)
    frames[:, 1:start] = [*header, data.shape[1]]
    frames[:, start:-2] = data
    steps, crc = np.frombuffer(CRC_STEPS, np.uint8), np.zeros(len(data), np.uint8)
    for column in frames[:, 1:-2].T:
        crc = steps[crc ^ column]
    frames[:, -2] = crc
    # Each zero gives way to the distance of the next, but for the one that ends a frame.
    zeros = np.flatnonzero(frames == 0)
    frames.flat[zeros[:-1]] = np.diff(zeros)
    frames[:, -1] = 0
    return frames


def reply_data(frames: Bytes) -> Bytes:
    """Unchecked: a reply is sound if `framed` gives it back."""
    bodies, next_zero = frames.copy(), np.zeros(len(frames), np.intp)
    for place, column in enumerate(bodies.T):
        is_zero = next_zero == place
        next_zero += column * is_zero
        column *= ~is_zero
    return bodies[:, 3:-2]
