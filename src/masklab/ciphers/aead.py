"""What the model of an authenticated cipher offers."""

import copy
from abc import abstractmethod
from typing import Self

import numpy as np

from masklab.ciphers.base import Bytes, Cipher, Transcript, distinct_rows
from masklab.errors import BenchError

WRONG_TAG = "The tag is wrong, so no plaintext is released. Check key, nonce and associated data."


class Aead(Cipher):
    """Bound to a nonce, associated data and a message length. A block is a bare message."""

    nonce: bytes
    ad = b""
    #: Of the tag, and of the units in which the firmware takes a message.
    unit_bytes: int
    #: The units of a message that one run of the firmware takes, and so one trace.
    part_units = 4

    @property
    def calls(self) -> int:
        return 6 + (len(self.ad) + self.block_bytes) // self.unit_bytes

    @abstractmethod
    def process(self, keys: Bytes, messages: Bytes, decrypt: bool) -> tuple[Bytes, Bytes]:
        """The messages encrypted or decrypted, and their right tags."""

    def bound(self, nonce: bytes | None, ad: bytes, message_bytes: int | None) -> Self:
        bound = copy.copy(self)
        bound.nonce, bound.ad = self.nonce if nonce is None else nonce, ad
        bound.block_bytes = self.unit_bytes if message_bytes is None else message_bytes
        return bound

    def encrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        return np.hstack(self.process(keys, blocks, decrypt=False))

    def decrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        plaintexts, tags = self.process(keys, blocks[:, : -self.unit_bytes], decrypt=True)
        if (tags != blocks[:, -self.unit_bytes :]).any():
            raise BenchError(WRONG_TAG)
        return plaintexts

    def padded(self, messages: Bytes, last_unit: Bytes) -> Bytes:
        """As the firmware takes and returns them."""
        return np.hstack(
            [np.pad(messages, ((0, 0), (0, -messages.shape[1] % self.unit_bytes))), last_unit]
        )

    def transcript(self, keys: Bytes, inputs: Bytes, decrypt: bool) -> Transcript:
        outputs, tags = self.process(distinct_rows(keys), inputs, decrypt)
        blank = np.zeros_like(tags)
        if not decrypt:
            return Transcript(
                keys,
                self.padded(inputs, blank),
                self.padded(outputs, tags),
                inputs,
                np.hstack([outputs, tags]),
            )
        blank[:, :4] = 0xFF  # the verdict on a right tag
        return Transcript(
            keys,
            self.padded(inputs, tags),
            self.padded(outputs, blank),
            outputs,
            np.hstack([inputs, tags]),
        )
