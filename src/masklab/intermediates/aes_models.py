"""The usual ways in which other people's AES leaks, for any of its three key sizes."""

from collections.abc import Sequence
from typing import NamedTuple

from masklab.ciphers.aes import SHIFT_ROWS, BytewiseAes
from masklab.ciphers.base import Bytes, Layer
from masklab.ciphers.layers import DistanceLayer


class Leak(NamedTuple):
    #: The attack starts from the ciphertext, and guesses the last round key.
    is_backward: bool
    #: The ciphertext is what comes out, so the attacked rounds are the last to run.
    is_last: bool = False
    is_distance: bool = False


INVERSE_SBOX = "aes-inverse-sbox"
MODELS = {
    "aes-sbox": Leak(is_backward=False),
    INVERSE_SBOX: Leak(is_backward=True),
    "aes-last-round": Leak(is_backward=True, is_last=True),
    "aes-last-round-distance": Leak(is_backward=True, is_last=True, is_distance=True),
}


class ModelledAes(BytewiseAes):
    def __init__(self, key_bytes: int, leak: Leak) -> None:
        super().__init__(key_bytes)
        self._leak = leak

    def attacked_rounds(self, decrypt: bool) -> list[str]:
        if not self._leak.is_last:
            return super().attacked_rounds(decrypt)
        return [f"round{self.round_count - index}" for index in range(self.attack_layers)]

    def layer(self, earlier_subkeys: Sequence[Bytes], decrypt: bool) -> Layer:
        layer = super().layer(earlier_subkeys, decrypt)
        if not self._leak.is_distance:
            return layer

        def partners(blocks: Bytes) -> Bytes:
            """What the round leaves in the byte of the state that held the S-box's input."""
            return self.state_before(earlier_subkeys, blocks)[:, SHIFT_ROWS]

        return DistanceLayer(**vars(layer), partners=partners)
