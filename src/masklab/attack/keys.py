"""Checks candidate keys against a stored plaintext and its ciphertext."""

from collections.abc import Iterable

from masklab.ciphers.base import Attackable, Bytes
from masklab.traces.base import Batch

#: Guesses tried against the stored ciphertext, for each reading of the last layer.
ENUMERATED_KEYS = 1024


def fitting(cipher: Attackable, keys: Bytes, first: Batch) -> Bytes:
    if first.plaintext is None or first.ciphertext is None or keys.shape[1] != cipher.key_bytes:
        return keys[:0]
    if first.plaintext.shape[1] != cipher.block_bytes or not cipher.can_encrypt:
        return keys[:0]
    outputs = cipher.encrypt(keys, first.plaintext)
    if outputs.shape[1] != first.ciphertext.shape[1]:
        return keys[:0]
    return keys[(outputs == first.ciphertext).all(axis=1)]


def best_key(cipher: Attackable, candidates: Iterable[Bytes], first: Batch) -> tuple[str, bool]:
    """The first key that fits, or else the likeliest; and whether it fits."""
    likeliest = ""
    for keys in candidates:
        if len(found := fitting(cipher, keys, first)):
            return found[0].tobytes().hex(), True
        likeliest = likeliest or keys[0].tobytes().hex()
        if first.ciphertext is None or keys.shape[1] != cipher.key_bytes:
            break
    return likeliest, False


def true_subkeys(cipher: Attackable, first: Batch, decrypt: bool) -> list[Bytes]:
    """Of each attacked layer; none without a stored key."""
    if first.key is None or first.key.shape[1] != cipher.key_bytes:
        return []
    return cipher.subkeys(first.key, decrypt)
