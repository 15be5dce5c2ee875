"""The key and the fixed input that a capture has unless they are given.

A t-test compares weights. A word with half its bits set weighs what a random one does on average,
and hides even a bare leak: one drawn word in seven is such a word. So each byte of the input has at
most one bit set, and each byte of the key at most one clear. Their XOR, AND and OR are then far
from average however their bytes are paired. Within that, each word is chosen so that sums and
differences are not average either, also with a key or an input that the user gave.
"""

from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from masklab.ciphers.base import Bytes
from masklab.options import MAX_TRACES, CaptureOptions
from masklab.seeds import Stream, random_rows

LIGHT_BYTES = np.array([0, *(1 << bit for bit in range(8))], np.uint8)
WEIGHTS = np.array([value.bit_count() for value in range(256)], np.int8)
#: Beyond so many bytes, an input is light or heavy and no more.
CHOSEN_BYTES = 256
#: For units of 1, 2 and 4 bytes: the distance from the average weight that is good enough.
WANTED_BITS = {1: 1, 2: 1, 4: 2}


def default_inputs(options: CaptureOptions, seed: int) -> tuple[bytes, bytes]:
    key_bytes, block_bytes = options.cipher.key_bytes, options.cipher.block_bytes
    (drawn,) = random_rows(seed, Stream.DEFAULTS, 0, 1, key_bytes + block_bytes)
    key, fixed = np.split(drawn, [key_bytes])
    if options.plan != "random":  # an attack has no fixed group, and should face any key
        key, fixed = ~LIGHT_BYTES[1 + key % 8], LIGHT_BYTES[1 + fixed % 8]
        if key_bytes and block_bytes and not options.fixed:
            given = np.frombuffer(options.key, np.uint8) if options.key else key
            fixed = _partner(given, fixed, False, options.vary, seed)
        elif key_bytes and options.fixed and not options.key:
            key = _partner(np.frombuffer(options.fixed, np.uint8), key, True, options.vary, seed)
    if options.plan == "random":
        (key,), (fixed,) = options.cipher.valid(key[None], fixed[None], seed, MAX_TRACES)
    else:
        key, fixed = options.cipher.valid_fixed(key, fixed, seed)
    return options.key or key.tobytes(), options.fixed or fixed.tobytes()


def _partner(given: Bytes, drawn: Bytes, is_key: bool, vary: str, seed: int) -> Bytes:
    """`drawn`, with each word replaced by one that suits the word of `given` at its place."""
    chosen, others = drawn.copy(), np.resize(given, len(drawn))
    picks = random_rows(seed, Stream.DEFAULTS, 1 << 32, CHOSEN_BYTES // 4, 4).copy().view("<u4")
    for start, (pick,) in zip(range(0, len(drawn), 4), picks, strict=False):
        best = _best_partners(others[start : start + 4].tobytes(), is_key, vary)
        chosen[start : start + 4] = best[pick % len(best)]
    return chosen


@lru_cache(maxsize=1024)
def _best_partners(word: bytes, is_key: bool, vary: str) -> Bytes:
    choices = ~LIGHT_BYTES if is_key else LIGHT_BYTES
    candidates = np.array(list(product(choices.tolist(), repeat=len(word))), np.uint8)
    pair = np.tile(np.frombuffer(word, np.uint8), (len(candidates), 1)), candidates
    scores = _scores(*pair, vary) if is_key else _scores(*pair[::-1], vary)
    return candidates[scores == scores.max()]


def _scores(text: Bytes, key: Bytes, vary: str) -> NDArray[np.float64]:
    """For each row: how far its simple intermediates are from average. One that is costs dearly."""
    usual_text = WEIGHTS[text] if vary == "key" else 4.0
    usual_key = WEIGHTS[key] if vary == "plaintext" else 4.0
    usual_and = usual_text * usual_key / 8
    gaps = [
        WEIGHTS[text ^ key] - 4.0,
        WEIGHTS[text & key] - usual_and,
        WEIGHTS[text | key] - (usual_text + usual_key - usual_and),
    ]
    scores = np.zeros(len(text))
    for size, wanted in WANTED_BITS.items():
        if text.shape[1] % size == 0:
            left, right = text.view(f"<u{size}"), key.view(f"<u{size}")
            sums = (left + right, left - right, right - left)
            for gap in (*gaps, *(WEIGHTS[each.view(np.uint8)] - 4.0 for each in sums)):
                distances = np.abs(sum(gap[:, byte::size] for byte in range(size)))
                # Where not all can be had, the XOR counts most: most ciphers start with one.
                cost = 10_000 if gap is gaps[0] else 100
                scores += (np.minimum(distances, wanted) - cost * (distances == 0)).sum(axis=1)
    return scores
