"""SKINNY in its six sizes, vectorised over blocks. The whole tweakey is the key.

A state is 16 cells x blocks, row by row, with a cell in each byte.
"""

from collections.abc import Sequence

import numpy as np

from masklab.ciphers.base import Attackable, Bytes, Layer, output_bits
from masklab.circuits.circuit import Circuit
from masklab.circuits.equations import from_equations
from masklab.circuits.layer import layer_source

#: By the bits of a cell, for one, two and three tweakey arrays.
ROUNDS = {4: (32, 36, 40), 8: (40, 48, 56)}
#: Each step XORs into its first bit the NOR of the other two. They run in pairs.
SBOX_STEPS = {
    4: [(0, 3, 2), (3, 1, 2), (2, 1, 0), (1, 3, 0)],
    8: [(0, 3, 2), (4, 7, 6), (5, 4, 0), (6, 2, 1), (1, 0, 3), (7, 6, 5), (2, 1, 7), (3, 5, 4)],
}
#: Undone one by one, each 4-bit step would wait for the last. Written so, they pair up too.
INVERSE_STEPS_4 = """
    s = x1 ^ x3; t = ~x3 & ~x0; u = s & ~x0; x1 = x1 ^ t; x2 = x2 ^ u
    s = x1 ^ x3; t = ~x1 & ~x2; u = s & ~x2; x3 = x3 ^ t; x0 = x0 ^ u
"""
#: Which bit then becomes each bit of the output, least significant first.
SBOX_OUTPUTS = {4: (1, 2, 3, 0), 8: (2, 7, 6, 1, 3, 0, 4, 5)}
#: The half word of the firmware's state that holds each bit of the cells.
SLOTS = {4: (0, 2, 1, 3), 8: (0, 4, 2, 6, 1, 5, 3, 7)}
SHIFT_ROWS = np.array([0, 1, 2, 3, 7, 4, 5, 6, 10, 11, 8, 9, 13, 14, 15, 12])
TWEAKEY_ORDER = np.array([9, 15, 8, 13, 10, 14, 12, 11, 0, 1, 2, 3, 4, 5, 6, 7])
#: A round key covers the first two rows.
KEYED = 8
#: For each cell of a round key, a cell of the next round's input that takes it alone.
REACHED_CELLS = [0, 1, 2, 3, 9, 10, 11, 8]


def _constants() -> Bytes:
    """Rounds x cells x 1."""
    constants, counter = np.zeros((max(ROUNDS[8]), 16, 1), np.uint8), 0
    for cells in constants:
        counter = counter << 1 & 0x3F | (counter >> 5 ^ counter >> 4 ^ 1) & 1
        cells[[0, 4, 8], 0] = counter & 0xF, counter >> 4, 2
    return constants


CONSTANTS = _constants()


def mix(state: Bytes) -> Bytes:
    a, b, c, d = np.split(state[SHIFT_ROWS], 4)
    return np.vstack([a ^ c ^ d, a, b ^ c, a ^ c])


def unmix(state: Bytes) -> Bytes:
    a, b, c, d = np.split(state, 4)
    return np.vstack([b, b ^ c ^ d, b ^ d, a ^ d])[np.argsort(SHIFT_ROWS)]


def add_key(state: Bytes, round_key: Bytes, index: int) -> Bytes:
    return state ^ (np.pad(round_key, ((0, 16 - KEYED), (0, 0))) ^ CONSTANTS[index])


def sbox_circuit(cell_bits: int, inverse: bool) -> Circuit:
    steps = [f"t = ~x{b} & ~x{c}; x{a} = x{a} ^ t" for a, b, c in SBOX_STEPS[cell_bits]]
    inputs, outputs = (
        [f"x{bit}" for bit in bits] for bits in (range(cell_bits), SBOX_OUTPUTS[cell_bits])
    )
    if not inverse:
        return from_equations(";".join(steps), inputs, outputs, parallel=2)
    undone = INVERSE_STEPS_4 if cell_bits == 4 else ";".join(reversed(steps))
    return from_equations(undone, outputs, inputs, parallel=2)


def layers() -> dict[str, str]:
    return {
        f"skinny_masked/sbox{16 * bits}/{name}.S": layer_source(
            name, sbox_circuit(bits, inverse), 16, SLOTS[bits], independent_inputs=True
        )
        for bits in ROUNDS
        for name, inverse in (("sub_cells", False), ("inverse_sub_cells", True))
    }


class Skinny(Attackable):
    # A round key has half the bits of a block, and the first is added after the first S-boxes.
    attack_layers, attack_region = 2, "round1..round3"

    def __init__(self, cell_bits: int, arrays: int) -> None:
        self.cell_bits, self.round_count = cell_bits, ROUNDS[cell_bits][arrays - 1]
        self.block_bytes, self.key_bytes = 2 * cell_bits, 2 * cell_bits * arrays
        self.name = f"skinny-{8 * self.block_bytes}-{8 * self.key_bytes}"
        self.sbox = np.array(sbox_circuit(cell_bits, inverse=False).table(), np.uint8)
        self.inverse_sbox = np.argsort(self.sbox).astype(np.uint8)

    def _to_cells(self, rows: Bytes) -> Bytes:
        cells = np.atleast_2d(rows).T
        if self.cell_bits == 4:
            cells = np.stack([half for byte in cells for half in (byte >> 4, byte & 0xF)])
        return np.ascontiguousarray(cells)

    def _to_bytes(self, cells: Bytes) -> Bytes:
        return np.ascontiguousarray(
            (cells[::2] << 4 | cells[1::2] if self.cell_bits == 4 else cells).T
        )

    def _clock(self, cells: Bytes, array: int) -> Bytes:
        """The second array's LFSR shifts left, and the third's undoes it."""
        top, tap = self.cell_bits - 1, 2 if self.cell_bits == 4 else 5
        if array == 1:
            clocked = (cells << 1 | (cells >> top ^ cells >> tap) & 1) & (2 << top) - 1
        else:
            clocked = cells >> 1 | ((cells ^ cells >> tap + 1) & 1) << top
        return np.asarray(clocked, np.uint8)

    def round_keys(self, keys: Bytes) -> list[Bytes]:
        arrays = np.stack(np.split(self._to_cells(keys), self.key_bytes // self.block_bytes))
        round_keys = []
        for _ in range(self.round_count):
            round_keys.append(np.bitwise_xor.reduce(arrays[:, :KEYED]))
            arrays = arrays[:, TWEAKEY_ORDER]
            for array in range(1, len(arrays)):
                arrays[array, :KEYED] = self._clock(arrays[array, :KEYED], array)
        return round_keys

    def _indices(self, decrypt: bool) -> range:
        """The rounds' indices, in the order in which they run."""
        return range(self.round_count)[:: -1 if decrypt else 1]

    def _rounds(self, round_keys: Sequence[Bytes], blocks: Bytes, decrypt: bool) -> Bytes:
        """As many as there are round keys, which come in running order."""
        state = self._to_cells(blocks)
        for index, round_key in zip(self._indices(decrypt), round_keys, strict=False):
            if decrypt:
                state = self.inverse_sbox.take(add_key(unmix(state), round_key, index))
            else:
                state = mix(add_key(self.sbox.take(state), round_key, index))
        return state

    def encrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        return self._to_bytes(self._rounds(self.round_keys(keys), blocks, decrypt=False))

    def decrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        return self._to_bytes(self._rounds(self.round_keys(keys)[::-1], blocks, decrypt=True))

    def attacked_rounds(self, decrypt: bool) -> list[str]:
        return ["round1", "round2"] if decrypt else ["round2", "round3"]

    def layer(self, earlier_subkeys: Sequence[Bytes], decrypt: bool) -> Layer:
        round_keys = [
            np.atleast_2d(keys).T for keys in (*earlier_subkeys, np.zeros(KEYED, np.uint8))
        ]

        def known_inputs(blocks: Bytes) -> Bytes:
            state = self._rounds(round_keys, blocks, decrypt)
            return (self.sbox[state[:KEYED]] if decrypt else state[REACHED_CELLS]).T

        gates = output_bits(self.inverse_sbox if decrypt else self.sbox)
        name = self.attacked_rounds(decrypt)[len(earlier_subkeys)]
        return Layer(name, known_inputs, gates, columns=KEYED, bitsliced=True)

    def layer_keys(self, keys: Bytes, decrypt: bool) -> list[Bytes]:
        round_keys = self.round_keys(keys)
        return [round_keys[index].T for index in self._indices(decrypt)[:2]]

    def keys_from(self, earlier_subkeys: Sequence[Bytes], last: Bytes, decrypt: bool) -> Bytes:
        cells = np.hstack(np.broadcast_arrays(*earlier_subkeys, last)).T
        if self.key_bytes > self.block_bytes:  # two round keys do not tell the arrays apart
            return self._to_bytes(cells)
        origins = self.subkeys(self._to_bytes(np.arange(16, dtype=np.uint8)[:, None]), decrypt)
        return self._to_bytes(cells[np.argsort(np.concatenate(origins))])


CIPHERS = tuple(Skinny(cell_bits, arrays) for cell_bits in ROUNDS for arrays in (1, 2, 3))
