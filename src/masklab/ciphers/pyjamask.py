"""Pyjamask-96 and Pyjamask-128, vectorised over blocks.

A state is a list of rows, each an array with one word for each block. Column 0 is the words'
most significant bit, and row 0 the most significant bit of an S-box input.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from masklab.ciphers.base import Bitsliced, Bytes, Layer, Round, State, Words
from masklab.ciphers.rows import from_columns, load, to_columns, unload

ROUNDS = 14
# First columns of the circulant matrices; the paper prints their first rows.
MIX = (0xA3861085, 0x63417021, 0x692CF280, 0x48A54813)
# The key schedule's three rotations, to the right by 8, 15 and 18, are circulants too.
KEY_MIX = (0xB881B9CA, 1 << 31 - 8, 1 << 31 - 15, 1 << 31 - 18)
KEY_CONSTANTS = (0x00000080, 0x00006A00, 0x003F0000, 0x24000000)

# Each step XORs into its first row the AND of the others; with no other, all ones.
# Then the last pair of rows is swapped.
SBOX_STEPS: dict[int, list[tuple[int, ...]]] = {
    3: [(0, 1), (1, 2), (2, 0, 1), (0, 1, 2), (1, 0, 2), (2, 0), (0, 1), (2,)],
    4: [(0, 3), (3, 0, 1), (0, 1, 2), (1, 2, 3), (2, 0, 3), (2, 1), (1, 0), (3,)],
}
SBOX_ROW_ORDER = {3: (1, 0, 2), 4: (0, 1, 3, 2)}


@cache
def _half_word_products(column: int) -> Words:
    """The products of all 16-bit words."""
    words = np.arange(1 << 16, dtype=np.uint32)
    product = np.zeros_like(words)
    for shift in range(32):
        if column >> (31 - shift) & 1:
            product ^= words >> np.uint32(shift) | words << np.uint32(-shift % 32)
    return product


def multiply(column: int, words: Words) -> Words:
    """The product with the circulant matrix whose first column is given."""
    table, half = _half_word_products(column), np.uint32(16)
    # A circulant commutes with rotations, so one table serves both halves.
    high = table.take(words >> half)
    return table.take(words & np.uint32(0xFFFF)) ^ (high << half | high >> half)


@cache
def inverse(column: int) -> int:
    """An invertible circulant of size 32 has order 32 at most, so its inverse is its 31st power."""
    power = np.array([column], np.uint32)
    for _ in range(30):
        power = multiply(column, power)
    return int(power[0])


def add(state: State, key_state: State) -> State:
    return [row ^ key_row for row, key_row in zip(state, key_state, strict=False)]


def mix(state: State, columns: Sequence[int] = MIX) -> State:
    return [multiply(column, row) for row, column in zip(state, columns, strict=False)]


def unmix(state: State, columns: Sequence[int] = MIX) -> State:
    return mix(state, [inverse(column) for column in columns])


def substitute(state: State, backwards: bool = False) -> tuple[State, State]:
    """The S-box layer's output, and each AND gate's: C xor (A and B), in the order they run."""
    steps, order = SBOX_STEPS[len(state)], SBOX_ROW_ORDER[len(state)]
    rows = [state[row] for row in order] if backwards else list(state)
    gates = []
    for target, *sources in reversed(steps) if backwards else steps:
        term = rows[sources[0]] & rows[sources[-1]] if sources else np.uint32(0xFFFFFFFF)
        rows[target] = rows[target] ^ term
        if len(sources) == 2:
            gates.append(rows[target])
    return rows if backwards else [rows[row] for row in order], gates


def parity(state: State) -> Words:
    return np.bitwise_xor.reduce(np.broadcast_arrays(*state))


def mix_key_columns(key_state: State) -> State:
    """Its own inverse."""
    return add(key_state, [parity(key_state)] * 4)


def add_key_constant(key_state: State, step: int) -> State:
    constants = np.array(KEY_CONSTANTS, np.uint32) ^ np.array([step, 0, 0, 0], np.uint32)
    return add(key_state, list(constants[:, None]))


def key_states(keys: Bytes) -> list[State]:
    states = [load(keys)]
    for step in range(ROUNDS):
        states.append(add_key_constant(mix(mix_key_columns(states[-1]), KEY_MIX), step))
    return states


def undo_key_rows(key_state: State, step: int) -> State:
    """Back to just after the column mixing of `step`. Works on the first three rows alone too."""
    return unmix(add_key_constant(key_state, step), KEY_MIX)


def key_from_state(key_state: State, index: int) -> Bytes:
    for step in reversed(range(index)):
        key_state = mix_key_columns(undo_key_rows(key_state, step))
    return unload(key_state)


class Pyjamask(Bitsliced):
    key_bytes = 16

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.name = f"pyjamask{32 * rows}"
        self.block_bytes = 4 * rows
        if rows == 3:  # a round key holds only 96 of the key state's bits
            self.attack_layers, self.attack_region = 2, "round1..round2"

    def _rounds(self, round_keys: list[State], state: State, decrypt: bool) -> Iterator[Round]:
        for round_key in round_keys[:0:-1] if decrypt else round_keys[:-1]:
            state = add(state, round_key)
            substituted, gates = substitute(unmix(state) if decrypt else state, decrypt)
            state = substituted if decrypt else mix(substituted)
            yield Round(gates, substituted, state)

    def rounds(self, keys: Bytes, blocks: Bytes, decrypt: bool) -> Iterator[Round]:
        return self._rounds(key_states(keys), load(blocks), decrypt)

    def _run(self, keys: Bytes, blocks: Bytes, decrypt: bool) -> Bytes:
        round_keys = key_states(keys)
        (last,) = deque(self._rounds(round_keys, load(blocks), decrypt), maxlen=1)
        return unload(add(last.output, round_keys[0 if decrypt else -1]))

    def encrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        return self._run(keys, blocks, decrypt=False)

    def decrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        return self._run(keys, blocks, decrypt=True)

    def before_linear_layer(self, state: State) -> State:
        return unmix(state)

    def _every_input(self) -> State:
        return from_columns((np.arange(32) % (1 << self.rows)).astype(np.uint8), self.rows)

    def sbox_table(self) -> Bytes:
        return to_columns(substitute(self._every_input())[0])[0, : 1 << self.rows]

    # Decryption unmixes between key addition and S-box. That is linear, so the attack unmixes
    # the known input, and its subkeys are those of the unmixed round key.

    def layer(self, earlier_subkeys: Sequence[Bytes], decrypt: bool) -> Layer:
        def known_inputs(blocks: Bytes) -> Bytes:
            state = unmix(load(blocks)) if decrypt else load(blocks)
            for subkeys in earlier_subkeys:
                state = substitute(add(state, from_columns(subkeys, self.rows)), decrypt)[0]
                state = unmix(state) if decrypt else mix(state)
            return to_columns(state)

        size = 1 << self.rows
        gates = np.vstack(
            [to_columns([gate]) for gate in substitute(self._every_input(), decrypt)[1]]
        )
        name = f"round{len(earlier_subkeys) + 1}"
        return Layer(name, known_inputs, gates.T[:size].astype(float), columns=32, bitsliced=True)

    def layer_keys(self, keys: Bytes, decrypt: bool) -> list[Bytes]:
        states = [state[: self.rows] for state in key_states(keys)]
        states = [unmix(state) for state in reversed(states)] if decrypt else states
        return [to_columns(state) for state in states[: self.attack_layers]]

    def keys_from(self, earlier_subkeys: Sequence[Bytes], last: Bytes, decrypt: bool) -> Bytes:
        found = [from_columns(subkeys, self.rows) for subkeys in (*earlier_subkeys, last)]
        found = [mix(state) for state in reversed(found)] if decrypt else found
        index = ROUNDS + 1 - len(found) if decrypt else 0
        if self.rows == 4:
            return key_from_state(found[0], index)
        # Column mixing adds the parity of all four rows to each. So each row known both before
        # and after it gives the missing one, and an error in another row does no harm.
        before, mixed = found[0], undo_key_rows(found[1], index)
        missing = [row ^ parity(before) for row in add(before, mixed)]
        return np.vstack([key_from_state([*before, row], index) for row in missing])


CIPHERS = (Pyjamask(rows=3), Pyjamask(rows=4))
