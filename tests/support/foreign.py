"""Traces as another tool would give them: arrays, of AES that leaks in a chosen way."""

import h5py
import numpy as np

from masklab.ciphers.aes import SBOX, SHIFT_ROWS, mix_columns, round_keys

WEIGHT = np.array([bin(value).count("1") for value in range(256)])
#: Byte n of a leaking state shows at `FIRST + STEP · n`, and the second state `SECOND` later.
FIRST, STEP, SECOND = 10, 3, 50


def states(keys, plaintext):
    """The state before each round, and last the ciphertext."""
    first, *middle, last = round_keys(keys)
    found = [plaintext ^ first]
    for key in middle:
        found.append(mix_columns(SBOX[found[-1]][:, SHIFT_ROWS]) ^ key)
    return [*found, SBOX[found[-1]][:, SHIFT_ROWS] ^ last]


def aes(model="aes-sbox", count=400, key_bytes=16, noise=1, samples=120, seed=0, keys=None):
    rng = np.random.default_rng(seed)
    keys = rng.integers(0, 256, (1, key_bytes), np.uint8) if keys is None else keys
    plaintext = rng.integers(0, 256, (count, 16), np.uint8)
    each = states(keys, plaintext)
    leaking = {
        "aes-sbox": [SBOX[each[0]], SBOX[each[1]]],
        "aes-inverse-sbox": [each[-2], each[-3]],
        "aes-last-round": [each[-2], each[-3]],
        "aes-last-round-distance": [each[-2] ^ each[-1], each[-3] ^ each[-2]],
    }[model]
    traces = noise * rng.normal(size=(count, samples))
    for start, state in zip((FIRST, FIRST + SECOND), leaking, strict=True):
        traces[:, start : start + 16 * STEP : STEP] -= WEIGHT[state]
    key = np.broadcast_to(keys, (count, keys.shape[1])).copy()
    return {"traces": traces, "plaintext": plaintext, "ciphertext": each[-1], "key": key}


def without(arrays, *names):
    return {name: array for name, array in arrays.items() if name not in names}


def key_of(arrays):
    return bytes(arrays["key"][0]).hex()


def masked(count, key, samples=100, noise=1, seed=0, places=(20, 70)):
    """Byte 2 of the first S-boxes' output, as two shares. A key of None varies."""
    rng = np.random.default_rng(seed)
    plaintext, masks, keys = (rng.integers(0, 256, (count, 16), np.uint8) for _ in range(3))
    keys = keys if key is None else np.tile(np.frombuffer(key, np.uint8), (count, 1))
    traces = noise * rng.normal(size=(count, samples))
    traces[:, places[0]] += WEIGHT[masks[:, 5]]
    traces[:, places[1]] += WEIGHT[SBOX[plaintext ^ keys][:, 2] ^ masks[:, 5]]
    traces[:, 5] += WEIGHT[plaintext[:, 2]]
    codes = np.rint(4 * traces).astype(np.int8)
    return {"traces": codes, "plaintext": plaintext, "key": keys, "masks": masks}


def write_ascad(path, profile, attack):
    """In the layout of ANSSI's ASCAD.h5."""
    fields = [(name, np.uint8, (16,)) for name in ("plaintext", "key", "masks")]
    with h5py.File(path, "w") as file:
        for name, arrays in ("Profiling_traces", profile), ("Attack_traces", attack):
            metadata = np.zeros(len(arrays["traces"]), [*fields, ("desync", np.uint32, (1,))])
            for field, *_ in fields:
                metadata[field] = arrays[field]
            labels = SBOX[arrays["plaintext"] ^ arrays["key"]][:, 2].astype(np.int64)
            file.create_group(name).update(
                traces=arrays["traces"], metadata=metadata, labels=labels
            )
    return path
