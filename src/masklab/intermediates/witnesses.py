"""What a set's stored keys and texts say of a guess. No single trace decides that."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from masklab.ciphers.base import Attackable, Bytes, Cipher, Transcript
from masklab.traces.base import Batch, TraceSet

#: Guesses tried against the stored ciphertexts, for each reading of the last layer.
ENUMERATED_KEYS = 1024
#: Traces from all over the set. Each guess is tried on a few, and if it fits one, on all.
WITNESSES, FIRST_TRIED = 32, 3
#: The part of them that must agree on a key.
AGREEING = 0.7


@lru_cache(maxsize=1)
def _example(cipher: Cipher) -> Transcript:
    """It takes as long as trying thousands of keys."""
    return cipher.example(False)


class Witnesses:
    def __init__(self, traces: TraceSet) -> None:
        self.batch: Batch = traces._spread(min(WITNESSES, traces._batch_traces))
        #: The stored key, unless there is none or it varies.
        self.key: Bytes | None = None
        if self.batch.key is not None and len(self.batch.key):
            ((key, times),) = Counter(row.tobytes() for row in self.batch.key).most_common(1)
            if times >= AGREEING * len(self.batch.key):
                self.key = np.frombuffer(key, np.uint8)[None]
        self._pairs: tuple[Bytes, Bytes] | None = None
        if self.batch.plaintext is not None and self.batch.ciphertext is not None:
            pairs = np.unique(np.hstack([self.batch.plaintext, self.batch.ciphertext]), axis=0)
            width = self.batch.plaintext.shape[1]
            self._pairs = pairs[:, :width].copy(), pairs[:, width:].copy()

    @property
    def output_bits(self) -> int:
        """Of the ciphertexts that a key must explain to fit."""
        return 0 if self._pairs is None else int(8 * AGREEING * self._pairs[1].size)

    def why_not_verifiable(self, cipher: Cipher) -> str | None:
        if self._pairs is None:
            return "that takes plaintexts and their ciphertexts"
        if not cipher.can_encrypt:
            return cipher.why_unverifiable
        plaintexts, ciphertexts = self._pairs
        example = _example(cipher)
        sizes = plaintexts.shape[1], ciphertexts.shape[1]
        if sizes != (example.plaintext.shape[1], example.ciphertext.shape[1]):
            return f"texts of {sizes[0]} and {sizes[1]} bytes are not those of {cipher.name}"
        return None

    def fitting(self, cipher: Cipher, keys: Bytes, is_quick: bool = False) -> Bytes:
        """Those that turn the most plaintexts into their ciphertexts, if those are enough.

        A quick look drops all keys that do not fit the first pair of texts.
        """
        if keys.shape[1] != cipher.key_bytes or self.why_not_verifiable(cipher):
            return keys[:0]
        assert self._pairs
        plaintexts, ciphertexts = self._pairs
        rows = np.linspace(0, len(plaintexts) - 1, 1 if is_quick else FIRST_TRIED).astype(int)
        for row in np.unique(rows)[::-1]:
            outputs = cipher.encrypt(keys, plaintexts[row : row + 1])
            suspects = keys[(outputs == ciphertexts[row]).all(axis=1)]
            fits = np.array(
                [
                    (cipher.encrypt(key[None], plaintexts) == ciphertexts).all(1).mean()
                    for key in suspects
                ]
            )
            if fits.max(initial=0) >= AGREEING:
                return suspects[fits == fits.max()]
        return keys[:0]

    def tell_of(self, cipher: Cipher) -> bool:
        """Whether it is the cipher that gave the stored ciphertexts, under the stored keys."""
        keys, plaintexts = self.batch.key, self.batch.plaintext
        if keys is None or keys.shape[1] != cipher.key_bytes or self.why_not_verifiable(cipher):
            return False
        assert plaintexts is not None
        fits = (cipher.encrypt(keys, plaintexts) == self.batch.ciphertext).all(axis=1)
        return bool(fits.mean() >= AGREEING)

    def best_key(self, cipher: Attackable, candidates: Iterable[Bytes]) -> tuple[str, int]:
        """The first key that fits, or else the likeliest; and how many keys fit as well."""
        likeliest = ""
        for keys in candidates:
            if len(found := self.fitting(cipher, keys)):
                return found[0].tobytes().hex(), len(np.unique(found, axis=0))
            likeliest = likeliest or keys[0].tobytes().hex()
            if keys.shape[1] != cipher.key_bytes or self.why_not_verifiable(cipher):
                break
        return likeliest, 0

    def true_subkeys(self, cipher: Attackable, decrypt: bool) -> list[Bytes]:
        """The subkeys of each attacked layer; none without one stored key."""
        if self.key is None or self.key.shape[1] != cipher.key_bytes:
            return []
        return cipher.subkeys(self.key, decrypt)

    def warnings(self, cipher: Cipher, fitting_keys: int) -> list[str]:
        """The warnings for a guess that has the size of a key."""
        if reason := self.why_not_verifiable(cipher):
            return [f"The key cannot be verified: {reason}."]
        if fitting_keys > 1:
            return [
                f"{fitting_keys:,} of the keys that were tried tie: each fits the stored texts. "
                "The likeliest is given."
            ]
        has_key = self.key is not None and self.key.shape[1] == cipher.key_bytes
        if self.key is not None and has_key and not len(self.fitting(cipher, self.key)):
            doubted = "it is not the key" if fitting_keys else "no guess may be verifiable"
            return [
                f"The stored key does not turn the plaintexts into the ciphertexts, so {doubted}. "
                "Check the arrays and --target."
            ]
        return []
