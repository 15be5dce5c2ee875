"""π-Cipher, version 1, vectorised. It is forgeable, and here for comparison only.

A chunk is an array of 4 words x blocks, and a state is 4 chunks.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.ciphers.aead import Aead, as_row
from masklab.ciphers.base import Bytes

Lanes = NDArray[np.unsignedinteger[Any]]
ROUNDS = 4
#: The chunks that data enters.
RATE = slice(0, 4, 2)
_BALANCED_BYTES = bytes(value for value in range(255, 0, -1) if value.bit_count() == 4)


class Side(NamedTuple):
    """mu or nu: four sums of three words and a constant, rotated, then XORed three at a time."""

    rotations: dict[int, tuple[int, ...]]
    #: For each sum, the input word that it leaves out.
    omitted_words: list[int]
    #: For each output word, in the order that sigma gives them, the sum that it leaves out.
    omitted_sums: list[int]
    constants_row: int


MU = Side(
    {16: (1, 4, 9, 11), 32: (5, 11, 17, 23), 64: (7, 19, 31, 53)}, [3, 2, 1, 0], [3, 0, 1, 2], 0
)
NU = Side(
    {16: (2, 5, 7, 13), 32: (3, 10, 19, 29), 64: (11, 23, 37, 59)}, [1, 0, 3, 2], [1, 2, 3, 0], 1
)


class Permutation:
    def __init__(self, word_bits: int) -> None:
        self.word_bits, self.dtype = word_bits, np.dtype(f"<u{word_bits // 8}")
        stream = np.frombuffer(_BALANCED_BYTES * 8, self.dtype.newbyteorder(">"))
        #: Chunks: those of mu and nu, and then two for each round.
        self.constants = stream[: 8 + 8 * ROUNDS].astype(self.dtype).reshape(-1, 4, 1)

    def transform(self, side: Side, chunk: Lanes) -> Lanes:
        sums = self.constants[side.constants_row] + chunk.sum(axis=0, dtype=self.dtype)
        sums -= chunk[side.omitted_words]
        left = np.array(side.rotations[self.word_bits], self.dtype)[:, None]
        rotated = sums << left | sums >> self.word_bits - left
        mixed: Lanes = np.bitwise_xor.reduce(rotated) ^ rotated[side.omitted_sums]
        return mixed

    def star(self, x: Lanes, y: Lanes) -> Lanes:
        return self.transform(MU, x) + self.transform(NU, y)

    def __call__(self, state: Lanes) -> Lanes:
        chunks = list(state)
        for upper, lower in zip(self.constants[2::2], self.constants[3::2], strict=True):
            for i in range(4):
                chunks[i] = self.star(chunks[i - 1] if i else upper, chunks[i])
            for i in reversed(range(4)):
                chunks[i] = self.star(chunks[i], chunks[i + 1] if i < 3 else lower)
        return np.stack(chunks)


def _bytes(chunks: Lanes) -> Bytes:
    return np.ascontiguousarray(chunks.reshape(4 * len(chunks), -1).T).view(np.uint8)


def _into_rate(state: Lanes, chunks: Lanes) -> Lanes:
    state = np.broadcast_to(state, np.broadcast_shapes(state.shape, chunks.shape[1:])).copy()
    state[RATE] ^= chunks
    return state


class PiCipher(Aead):
    max_shares = 32

    def __init__(self, word_bits: int, key_bits: int) -> None:
        self.name = f"pi{word_bits}-cipher{key_bits:03}"
        self.permutation = Permutation(word_bits)
        self.key_bytes = key_bits // 8
        self.block_bytes = self.unit_bytes = self.tag_bytes = self.smn_bytes = word_bits
        self.nonce = bytes(4 if word_bits == 16 else 16)
        self.part_units = 2 if word_bits == 64 else 4

    @property
    def calls(self) -> int:
        """A permutation has about as many ANDs as `unit_bytes` calls of a block cipher."""
        return super().calls * 2 * self.unit_bytes

    def _chunks(self, rows: Bytes, count: int) -> Lanes:
        padded = np.pad(rows, ((0, 0), (0, count * self.unit_bytes // 2 - rows.shape[1])))
        return np.ascontiguousarray(padded).view(self.permutation.dtype).T.reshape(count, 4, -1)

    def _marked(self, position: int, data: bytes = b"") -> Lanes:
        """A state of zeros, but for `data` and the padding byte from that position on."""
        return self._chunks(as_row(bytes(position) + data + b"\1"), 4)

    def first_counter(self, common: Lanes) -> NDArray[np.uint64]:
        words = common[1, : 64 // self.permutation.word_bits].T
        return words[:, ::-1].copy().view("<u8")

    def _triplex(
        self, common: Lanes, counter: NDArray[np.uint64], block: Bytes, decrypt: bool
    ) -> tuple[Bytes, Lanes]:
        """The block encrypted or decrypted, and the last state, whose rate is the block's tag."""
        words, size = counter.view(self.permutation.dtype).T[::-1], block.shape[1]
        state = common.copy()
        state[0, : len(words)] ^= words
        state = self.permutation(state)
        output = block ^ _bytes(state[RATE])[:, :size]
        state = _into_rate(state, self._chunks(output if decrypt else block, 2))
        if size < self.unit_bytes:
            # Counted over the whole state, not the rate: so the published answers have it.
            state ^= self._marked(size)
        return output, self.permutation(state)

    def _blocks(self, data: Bytes) -> list[Bytes]:
        size = self.unit_bytes
        return [data[:, start : start + size] for start in range(0, data.shape[1], size)]

    def process(self, keys: Bytes, texts: Bytes, decrypt: bool) -> tuple[Bytes, Bytes]:
        common = self.permutation(self._chunks(keys, 4) ^ self._marked(self.key_bytes, self.nonce))
        counter, tag = self.first_counter(common), np.zeros_like(common[RATE])
        for block in self._blocks(as_row(self.ad)):
            counter += np.uint64(1)
            tag += self._triplex(common, counter, block, decrypt=False)[1][RATE]
        common = self.permutation(_into_rate(common, tag))

        outputs = [texts[:, :0]]
        tag = np.broadcast_to(tag, (2, 4, len(texts)))
        for index, block in enumerate(self._blocks(texts)):
            counter += np.uint64(1)
            output, state = self._triplex(common, counter, block, decrypt)
            if self.smn and index == 0:
                common = state
            outputs.append(output)
            tag = tag + state[RATE]
        return np.hstack(outputs), _bytes(tag)


CIPHERS = tuple(
    PiCipher(word_bits, key_bits)
    for word_bits, key_bits in ((16, 96), (16, 128), (32, 128), (32, 256), (64, 128), (64, 256))
)
