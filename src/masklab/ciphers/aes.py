"""AES-128 (FIPS 197), vectorised over blocks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from masklab.ciphers.base import Attackable, Bytes, Layer
from masklab.ciphers.slices import sliced_layer

ROUNDS = 10
SHIFT_ROWS = np.arange(16) * 5 % 16


def double(x: Bytes) -> Bytes:
    return x << 1 ^ (x >> 7) * np.uint8(0x1B)


def _powers_of_three() -> Bytes:
    powers = np.ones(255, np.uint8)
    for exponent in range(1, 255):
        previous = powers[exponent - 1 : exponent]
        powers[exponent] = (previous ^ double(previous))[0]
    return powers


def _sbox() -> Bytes:
    powers, inverses = _powers_of_three(), np.zeros(256, np.uint8)
    inverses[powers] = powers[-np.arange(255)]
    table = inverses ^ np.uint8(0x63)
    for shift in range(1, 5):
        table ^= inverses << np.uint8(shift) | inverses >> np.uint8(8 - shift)
    return table


SBOX = _sbox()
INVERSE_SBOX = np.argsort(SBOX).astype(np.uint8)
ROUND_CONSTANTS = (0x01, 0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80, 0x1B, 0x36)


def mix_columns(state: Bytes) -> Bytes:
    columns = state.reshape(-1, 4, 4)
    parity = np.bitwise_xor.reduce(columns, axis=2, keepdims=True)
    mixed: Bytes = columns ^ parity ^ double(columns ^ np.roll(columns, -1, axis=2))
    return mixed.reshape(-1, 16)


def _key_core(last_word: Bytes, step: int) -> Bytes:
    core: Bytes = SBOX[np.roll(last_word, -1, axis=1)]
    core[:, 0] ^= ROUND_CONSTANTS[step]
    return core


def round_keys(keys: Bytes) -> list[Bytes]:
    schedule = [np.atleast_2d(keys)]
    for step in range(ROUNDS):
        words = np.bitwise_xor.accumulate(schedule[-1].reshape(-1, 4, 4), axis=1)
        schedule.append((words ^ _key_core(schedule[-1][:, 12:], step)[:, None]).reshape(-1, 16))
    return schedule


class BytewiseAes128(Attackable):
    """Attacked as most other firmware leaks: by the weight of an S-box's output."""

    name = "aes128"
    key_bytes = block_bytes = 16

    def encrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        first, *middle, last = round_keys(keys)
        state = blocks ^ first
        for round_key in middle:
            state = mix_columns(SBOX[state][:, SHIFT_ROWS]) ^ round_key
        return SBOX[state][:, SHIFT_ROWS] ^ last

    def decrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        first, *middle, last = round_keys(keys)
        unshift = np.argsort(SHIFT_ROWS)
        state = INVERSE_SBOX[blocks ^ last][:, unshift]
        for round_key in reversed(middle):
            # MixColumns has order 4.
            state = mix_columns(mix_columns(mix_columns(state ^ round_key)))
            state = INVERSE_SBOX[state][:, unshift]
        return state ^ first

    def layer(self, earlier_subkeys: Sequence[Bytes], decrypt: bool) -> Layer:
        outputs = (INVERSE_SBOX if decrypt else SBOX)[:, None]
        weights = np.unpackbits(outputs, axis=1).sum(axis=1, keepdims=True, dtype=float)
        return Layer("round1", lambda blocks: blocks, weights, columns=16, bitsliced=False)

    def layer_keys(self, keys: Bytes, decrypt: bool) -> list[Bytes]:
        return [round_keys(keys)[-1 if decrypt else 0]]

    def keys_from(self, earlier_subkeys: Sequence[Bytes], last: Bytes, decrypt: bool) -> Bytes:
        words = last.reshape(-1, 4, 4).copy()
        for step in reversed(range(ROUNDS if decrypt else 0)):
            words[:, 1:] ^= words[:, :-1].copy()
            words[:, 0] ^= _key_core(words[:, 3], step)
        return words.reshape(-1, 16)


class Aes128(BytewiseAes128):
    """Attacked as our bitsliced firmware leaks: gate 0 is that weight, and 1 to 8 are its bits."""

    def layer(self, earlier_subkeys: Sequence[Bytes], decrypt: bool) -> Layer:
        bits = sliced_layer(INVERSE_SBOX if decrypt else SBOX)
        weights = super().layer(earlier_subkeys, decrypt).gates
        return replace(bits, gates=np.hstack([weights, bits.gates]))

    def for_other_firmware(self) -> Attackable:
        return BytewiseAes128()


CIPHERS = (Aes128(),)
