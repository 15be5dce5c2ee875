"""Pyjamask-96-AEAD and Pyjamask-128-AEAD: OCB3 (RFC 7253) over their blocks, vectorised."""

from collections.abc import Iterator

import numpy as np

from masklab.ciphers.aead import Aead, as_row
from masklab.ciphers.base import Bytes
from masklab.ciphers.pyjamask import Pyjamask


def shifted_left(rows: Bytes, bits: int) -> Bytes:
    padded = np.pad(rows, ((0, 0), (0, bits // 8 + 1)))[:, bits // 8 :].astype(np.uint16)
    return ((padded[:, :-1] << 8 | padded[:, 1:]) >> 8 - bits % 8).astype(np.uint8)


class Ocb(Aead):
    key_bytes = 16

    def __init__(self, rows: int, reduction: int, nonce_prefix: int, stretch_shift: int) -> None:
        self._cipher = Pyjamask(rows)
        self.name = f"{self._cipher.name}-aead"
        self.block_bytes = self.unit_bytes = self.tag_bytes = self._cipher.block_bytes
        self.nonce = bytes(self.unit_bytes - 4)
        self._reduction = as_row(reduction.to_bytes(self.unit_bytes))
        self._nonce_prefix, self._stretch_shift = nonce_prefix.to_bytes(4), stretch_shift

    def _double(self, blocks: Bytes) -> Bytes:
        return shifted_left(blocks, 1) ^ self._reduction * (blocks[:, :1] >> np.uint8(7))

    def _pad(self, partial: Bytes) -> Bytes:
        padded = np.pad(partial, ((0, 0), (0, self.unit_bytes - partial.shape[1])))
        padded[:, partial.shape[1]] = 0x80
        return padded

    def _first_offset(self, keys: Bytes) -> Bytes:
        bottom = self.nonce[-1] & 63
        top = self._cipher.encrypt(
            keys, as_row(self._nonce_prefix + self.nonce[:-1] + bytes([self.nonce[-1] - bottom]))
        )
        stretch = np.hstack([top, (top ^ shifted_left(top, self._stretch_shift))[:, :8]])
        return shifted_left(stretch, bottom)[:, : self.unit_bytes]

    def _with_offsets(
        self, data: Bytes, offset: Bytes, l_star: Bytes
    ) -> Iterator[tuple[Bytes, Bytes]]:
        for index, start in enumerate(range(0, data.shape[1], self.unit_bytes), start=1):
            block, step = data[:, start : start + self.unit_bytes], l_star
            if block.shape[1] == self.unit_bytes:
                for _ in range((index & -index).bit_length() + 1):
                    step = self._double(step)
            offset = offset ^ step
            yield block, offset

    def process(self, keys: Bytes, texts: Bytes, decrypt: bool) -> tuple[Bytes, Bytes]:
        cipher, zero = self._cipher, as_row(bytes(self.unit_bytes))
        l_star, ad_sum = cipher.encrypt(keys, zero), zero
        for block, offset in self._with_offsets(as_row(self.ad), zero, l_star):
            whole = block if block.shape[1] == self.unit_bytes else self._pad(block)
            ad_sum = ad_sum ^ cipher.encrypt(keys, whole ^ offset)

        offset = first = self._first_offset(keys)
        outputs, checksum = [texts[:, :0]], np.zeros((len(texts), self.unit_bytes), np.uint8)
        for block, offset in self._with_offsets(texts, first, l_star):
            if block.shape[1] == self.unit_bytes:
                outputs.append(
                    offset ^ (cipher.decrypt if decrypt else cipher.encrypt)(keys, block ^ offset)
                )
                checksum ^= outputs[-1] if decrypt else block
            else:
                outputs.append(block ^ cipher.encrypt(keys, offset)[:, : block.shape[1]])
                checksum ^= self._pad(outputs[-1] if decrypt else block)
        return np.hstack(outputs), cipher.encrypt(
            keys, checksum ^ offset ^ self._double(l_star)
        ) ^ ad_sum


CIPHERS = (
    Ocb(rows=3, reduction=0x0641, nonce_prefix=0xC0000001, stretch_shift=9),
    Ocb(rows=4, reduction=0x87, nonce_prefix=0x00000001, stretch_shift=8),
)
