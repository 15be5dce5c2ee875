"""Which key and input each trace gets. It depends on the seed and the trace's index alone."""

import secrets

import numpy as np
from numpy.typing import NDArray

from masklab.ciphers.aead import Aead
from masklab.ciphers.base import Bytes
from masklab.options import CaptureOptions

_DEFAULTS, _PER_TRACE, _NONCE, _SMN = 0, 1, 2, 3
_PHILOX_BLOCK_BYTES = 32


def fresh_seed() -> int:
    return secrets.randbits(53)  # the most that every JSON reader keeps exactly


def _random_rows(seed: int, stream: int, start: int, count: int, size: int) -> Bytes:
    blocks = -(-size // _PHILOX_BLOCK_BYTES)
    generator = np.random.Philox(key=stream << 64 | seed, counter=start * blocks)
    words = generator.random_raw(4 * blocks * count).astype("<u8")
    return words.view(np.uint8).reshape(count, blocks * _PHILOX_BLOCK_BYTES)[:, :size]


def resolve(options: CaptureOptions) -> CaptureOptions:
    """Fill in the seed, and draw from it the key and the inputs that were not given."""
    seed = fresh_seed() if options.seed is None else options.seed
    key_bytes, block_bytes = options.cipher.key_bytes, options.cipher.block_bytes
    drawn = _random_rows(seed, _DEFAULTS, 0, 1, key_bytes + block_bytes).tobytes()
    key, fixed = options.key or drawn[:key_bytes], options.fixed or drawn[key_bytes:]
    values = {"seed": seed, "key": key, "fixed": fixed}
    if isinstance(cipher := options.cipher, Aead):
        for name, stream in ("nonce", _NONCE), ("smn", _SMN):
            if (size := len(getattr(cipher, name))) and not getattr(options, name):
                values[name] = _random_rows(seed, stream, 0, 1, size).tobytes()
    return options.model_copy(update=values)


def draw(options: CaptureOptions, start: int, stop: int) -> tuple[Bytes, Bytes, NDArray[np.uint8]]:
    """The keys, inputs and groups of some traces. A fair coin picks each trace's group."""
    assert options.seed is not None and options.key and options.fixed
    key, fixed = np.frombuffer(options.key, np.uint8), np.frombuffer(options.fixed, np.uint8)
    random = _random_rows(options.seed, _PER_TRACE, start, stop - start, len(key) + len(fixed) + 1)
    groups = random[:, -1] & np.uint8(1)
    keys, inputs = np.tile(key, (len(groups), 1)), np.tile(fixed, (len(groups), 1))
    if options.plan == "fixed-vs-fixed":
        inputs[groups == 1] = np.frombuffer(options.fixed2 or options.fixed, np.uint8)
        return keys, inputs, groups
    varied = slice(None) if options.plan == "random" else groups == 1
    if options.vary != "plaintext":
        keys[varied] = random[varied, : len(key)]
    if options.vary != "key":
        inputs[varied] = random[varied, len(key) : -1]
    return keys, inputs, groups
