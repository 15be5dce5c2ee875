"""What the model of an authenticated cipher offers."""

import copy
from abc import abstractmethod
from typing import Self

import numpy as np

from masklab.ciphers.base import Bytes, Cipher, Transcript, distinct_rows
from masklab.errors import BenchError

WRONG_TAG = "The tag is wrong, so no plaintext is released. Check key, nonce and associated data."


def as_row(data: bytes) -> Bytes:
    return np.frombuffer(data, np.uint8)[None]


def _side_by_side(left: Bytes, right: Bytes) -> Bytes:
    return np.hstack([np.broadcast_to(left, (len(right), left.shape[1])), right])


class Aead(Cipher):
    """Bound to a nonce, associated data, a message length, and maybe a secret message number.

    A block is a bare message. A text is that SMN, if any, and then the message, both in the
    clear or both encrypted.
    """

    nonce: bytes
    ad = b""
    smn = b""
    #: The size of an SMN, in whole units; 0 if the cipher takes none.
    smn_bytes = 0
    tag_bytes: int
    #: The size of the units in which the firmware takes a text.
    unit_bytes: int
    #: The units of a text that one run of the firmware takes, and so one trace. With the key and
    #: the tag they must fit one request.
    part_units = 4

    @property
    def text_bytes(self) -> int:
        return len(self.smn) + self.block_bytes

    @property
    def calls(self) -> int:
        return 6 + (len(self.ad) + self.text_bytes) // self.unit_bytes

    @abstractmethod
    def process(self, keys: Bytes, texts: Bytes, decrypt: bool) -> tuple[Bytes, Bytes]:
        """The texts encrypted or decrypted, and their right tags."""

    def bound(
        self, nonce: bytes | None, ad: bytes, message_bytes: int | None, smn: bytes = b""
    ) -> Self:
        bound = copy.copy(self)
        bound.nonce, bound.ad, bound.smn = self.nonce if nonce is None else nonce, ad, smn
        bound.block_bytes = self.unit_bytes if message_bytes is None else message_bytes
        return bound

    def encrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        return np.hstack(self.process(keys, _side_by_side(as_row(self.smn), blocks), decrypt=False))

    def decrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        texts, tags = self.process(keys, blocks[:, : -self.tag_bytes], decrypt=True)
        if (tags != blocks[:, -self.tag_bytes :]).any():
            raise BenchError(WRONG_TAG)
        return texts[:, len(self.smn) :]

    def padded(self, texts: Bytes, tags: Bytes) -> Bytes:
        """As the firmware takes and returns them."""
        return np.hstack([np.pad(texts, ((0, 0), (0, -texts.shape[1] % self.unit_bytes))), tags])

    def transcript(self, keys: Bytes, inputs: Bytes, decrypt: bool) -> Transcript:
        distinct, smn = distinct_rows(keys), as_row(self.smn)
        if decrypt and self.smn:
            smn, _ = self.process(distinct, smn.repeat(len(distinct), axis=0), decrypt=False)
        texts = _side_by_side(smn, inputs)
        outputs, tags = self.process(distinct, texts, decrypt)
        blank = np.zeros_like(tags)
        if not decrypt:
            return Transcript(
                keys,
                self.padded(texts, blank),
                self.padded(outputs, tags),
                inputs,
                np.hstack([outputs, tags]),
            )
        blank[:, :4] = 0xFF  # the verdict on a right tag
        return Transcript(
            keys,
            self.padded(texts, tags),
            self.padded(outputs, blank),
            outputs[:, len(self.smn) :],
            np.hstack([texts, tags]),
        )
