"""Mysterion-128, vectorised over blocks.

A state is blocks x 32 nibbles, with row 0 as the most significant bit. Column j of sub-block b has
the index 4j + b, as in the firmware's words. The round constants are those of the Cortex-M4 code
by Sprenkels and Riemens; whether the designers' own code agrees is unconfirmed.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from masklab.ciphers.base import Bitsliced, Bytes, Layer, Round, State, output_bits
from masklab.ciphers.rows import from_columns, load, to_columns, unload
from masklab.circuits.equations import from_equations
from masklab.circuits.layer import layer_source

ROUNDS = 12
#: The L-box extends its 8 columns by this recurrence over GF(16), and keeps the next 8.
RECURRENCE = (0x1, 0x8, 0x3, 0xF, 0x5, 0xF, 0x3, 0x8)
#: From rows w, x, y and z to rows a, b, c and d.
CIRCUIT = from_equations(
    """
    t = w & x;   a = t ^ y
    t = ~x & ~y; c = ~t ^ z
    t = a & z;   d = t ^ w
    t = c & w;   b = t ^ x
    """,
    "zyxw",
    "dcba",
)
INVERSE_CIRCUIT = from_equations(
    """
    t = c & d;   x = t ^ b
    t = a & ~c;  w = t ^ d
    t = ~a & ~x; z = ~t ^ c
    t = w & x;   y = t ^ a
    """,
    "dcba",
    "zyxw",
)
#: The row of the output that each AND is XORed into, in encryption and in decryption.
AND_ROWS = ((0, 2, 3, 1), (1, 0, 3, 2))
SBOX, INVERSE_SBOX = (np.array(each.table(), np.uint8) for each in (CIRCUIT, INVERSE_CIRCUIT))

COLUMN, SUB_BLOCK = np.divmod(np.arange(32), 4)
SHIFT_COLUMNS = 4 * COLUMN + (SUB_BLOCK - COLUMN // 2) % 4


def _times(factor: int, elements: Bytes) -> Bytes:
    """Modulo x⁴ + x + 1."""
    product = np.zeros_like(elements)
    for bit in range(4):
        product ^= elements * np.uint8(factor >> bit & 1)
        elements = elements << 1 ^ (elements >> 3) * np.uint8(0x13)
    return product


def _lbox_images() -> Bytes:
    """Input columns x their values x output columns."""
    columns = list(np.eye(8, dtype=np.uint8)[:, :, None] * np.arange(16, dtype=np.uint8))
    for _ in range(8):
        columns.append(np.bitwise_xor.reduce(list(map(_times, RECURRENCE, columns[-8:]))))
    return np.stack(columns[8:], axis=2)


LBOX_IMAGES = _lbox_images()
REVERSED = 4 * (7 - COLUMN) + SUB_BLOCK


def lbox(state: Bytes) -> Bytes:
    images, sums = LBOX_IMAGES.view(np.uint64)[:, :, 0], np.zeros((len(state), 4), np.uint64)
    for column in range(8):
        sums ^= images[column].take(state[:, 4 * column : 4 * column + 4])
    return sums.view(np.uint8)[:, 8 * SUB_BLOCK + COLUMN]


def mix(state: Bytes) -> Bytes:
    return lbox(state)[:, SHIFT_COLUMNS]


def unmix(state: Bytes) -> Bytes:
    """The recurrence is a palindrome, so it runs backwards on reversed columns."""
    return lbox(state[:, np.argsort(SHIFT_COLUMNS)[REVERSED]])[:, REVERSED]


def _constants() -> Bytes:
    """Row 0 of sub-block b takes two columns of the image of the round number in column 2b + 1."""
    images = LBOX_IMAGES[1::2, : ROUNDS + 1]
    bits = np.unpackbits(images[:, :, :1] << np.uint8(4) | images[:, :, 1:2], axis=2)
    return bits.transpose(1, 2, 0).reshape(-1, 32) << np.uint8(3)


#: For each of the 13 key additions. The first is zero.
CONSTANTS = _constants()


def to_state(blocks: Bytes) -> Bytes:
    """Byte 4b + i of a block is row i of sub-block b."""
    rows = np.atleast_2d(blocks).reshape(-1, 4, 4).swapaxes(1, 2).reshape(-1, 16)
    return to_columns(load(rows))[:, 8 * SUB_BLOCK + COLUMN]


def to_blocks(state: Bytes) -> Bytes:
    rows = unload(from_columns(state[:, np.argsort(8 * SUB_BLOCK + COLUMN)], 4))
    return rows.reshape(-1, 4, 4).swapaxes(1, 2).reshape(-1, 16)


def layers() -> dict[str, str]:
    return {
        f"mysterion_masked/{name}.S": layer_source(
            name, circuit, slots=(3, 2, 1, 0), independent_inputs=True
        )
        for name, circuit in (("sbox", CIRCUIT), ("inverse_sbox", INVERSE_CIRCUIT))
    }


class Mysterion128(Bitsliced):
    name = "mysterion128"
    key_bytes = block_bytes = 16

    def _steps(self, key: Bytes, state: Bytes, decrypt: bool) -> Iterator[tuple[Bytes, Bytes]]:
        """Each round's S-box input, and its output."""
        for constant in CONSTANTS[:0:-1] if decrypt else CONSTANTS[:-1]:
            state = state ^ key ^ constant
            inputs = unmix(state) if decrypt else state
            state = INVERSE_SBOX.take(inputs) if decrypt else mix(SBOX.take(inputs))
            yield inputs, state

    def _run(self, keys: Bytes, blocks: Bytes, decrypt: bool) -> Bytes:
        key = to_state(keys)
        *_, (_, state) = self._steps(key, to_state(blocks), decrypt)
        return to_blocks(state ^ key ^ CONSTANTS[0 if decrypt else -1])

    def encrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        return self._run(keys, blocks, decrypt=False)

    def decrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        return self._run(keys, blocks, decrypt=True)

    def rounds(self, keys: Bytes, blocks: Bytes, decrypt: bool) -> Iterator[Round]:
        for inputs, output in self._steps(to_state(keys), to_state(blocks), decrypt):
            rows = from_columns(output if decrypt else SBOX[inputs], 4)
            yield Round([rows[row] for row in AND_ROWS[decrypt]], rows, from_columns(output, 4))

    def before_linear_layer(self, state: State) -> State:
        columns = to_columns([row.ravel() for row in state])
        return [row.reshape(state[0].shape) for row in from_columns(unmix(columns), 4)]

    def sbox_table(self) -> Bytes:
        return SBOX

    # Decryption unmixes between key addition and S-box, so its subkeys are the unmixed key's.

    def layer(self, earlier_subkeys: Sequence[Bytes], decrypt: bool) -> Layer:
        def known_inputs(blocks: Bytes) -> Bytes:
            return unmix(to_state(blocks) ^ CONSTANTS[-1]) if decrypt else to_state(blocks)

        gates = output_bits(INVERSE_SBOX if decrypt else SBOX)
        return Layer("round1", known_inputs, gates, columns=32, bitsliced=True)

    def layer_keys(self, keys: Bytes, decrypt: bool) -> list[Bytes]:
        return [unmix(to_state(keys)) if decrypt else to_state(keys)]

    def keys_from(self, earlier_subkeys: Sequence[Bytes], last: Bytes, decrypt: bool) -> Bytes:
        return to_blocks(mix(last) if decrypt else last)


CIPHERS = (Mysterion128(),)
