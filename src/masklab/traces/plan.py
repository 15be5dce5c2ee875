"""Which key and input each trace gets. It depends on the seed and the trace's index alone."""

import secrets

import numpy as np
from numpy.typing import NDArray

from masklab.bench import planting
from masklab.ciphers.aead import Aead
from masklab.ciphers.base import Bytes
from masklab.options import CaptureOptions
from masklab.seeds import Stream, random_rows
from masklab.traces.fixed_inputs import default_inputs


def fresh_seed() -> int:
    return secrets.randbits(53)  # the most that every JSON reader keeps exactly


def resolve(options: CaptureOptions) -> CaptureOptions:
    """Fill in the seed, and draw from it the key and the inputs that were not given."""
    seed = fresh_seed() if options.seed is None else options.seed
    key, fixed = default_inputs(options, seed)
    values = {"seed": seed, "key": key, "fixed": fixed}
    if isinstance(cipher := options.cipher, Aead):
        for name, stream in ("nonce", Stream.NONCE), ("smn", Stream.SMN):
            if (size := len(getattr(cipher, name))) and not getattr(options, name):
                values[name] = random_rows(seed, stream, 0, 1, size).tobytes()
    return options.model_copy(update=values)


def draw(options: CaptureOptions, start: int, stop: int) -> tuple[Bytes, Bytes, NDArray[np.uint8]]:
    """The keys, inputs and groups of some traces. A fair coin picks each trace's group."""
    assert options.seed is not None and options.key is not None and options.fixed is not None
    key, fixed = np.frombuffer(options.key, np.uint8), np.frombuffer(options.fixed, np.uint8)
    random = random_rows(
        options.seed, Stream.PER_TRACE, start, stop - start, len(key) + len(fixed) + 1
    )
    groups = random[:, -1] & np.uint8(1)
    if options.plan != "fixed-vs-fixed":
        drawn_keys, drawn_inputs = options.cipher.valid(
            random[:, : len(key)], random[:, len(key) : -1], options.seed, start
        )
    if (are_equal := planting.are_equal(options, start, len(groups))) is not None:
        keys, inputs, target = drawn_keys.copy(), drawn_inputs.copy(), options.resolved_target
        for role, rows in ("key", keys), ("plaintext", inputs):
            if are_equal.any():
                rows[are_equal] = target.of_equal_shares(role, rows[are_equal], options.shares)
        return keys, inputs, (~are_equal).astype(np.uint8)
    keys, inputs = (row[None].repeat(len(groups), axis=0) for row in (key, fixed))
    if options.plan == "fixed-vs-fixed":
        inputs[groups == 1] = np.frombuffer(options.fixed2 or options.fixed, np.uint8)
        return keys, inputs, groups
    varied = slice(None) if options.plan == "random" else groups == 1
    if options.vary != "plaintext":
        keys[varied] = drawn_keys[varied]
    if options.vary != "key":
        inputs[varied] = drawn_inputs[varied]
    return keys, inputs, groups
