"""AES (FIPS 197), vectorised over blocks. Our firmware has AES-128 alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from masklab.ciphers.base import Attackable, Bytes, Layer, weights
from masklab.ciphers.slices import sliced_layer

SHIFT_ROWS = np.arange(16) * 5 % 16
UNSHIFT_ROWS = np.argsort(SHIFT_ROWS)
#: For the attacks on other firmware.
OTHER_KEY_SIZES = {"aes192": 24, "aes256": 32}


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


def unmix_columns(state: Bytes) -> Bytes:
    """MixColumns has order 4."""
    return mix_columns(mix_columns(mix_columns(state)))


def _key_step(previous: Bytes, index: int, key_words: int) -> Bytes:
    """What the schedule's word `index` adds to the one a key's length before it."""
    if index % key_words == 0:
        core: Bytes = SBOX[np.roll(previous, -1, axis=1)]
        core[:, 0] ^= ROUND_CONSTANTS[index // key_words - 1]
        return core
    return SBOX[previous] if (key_words, index % key_words) == (8, 4) else previous


def round_keys(keys: Bytes) -> list[Bytes]:
    words = np.hsplit(keys := np.atleast_2d(keys), count := keys.shape[1] // 4)
    for index in range(count, 4 * (count + 7)):
        words.append(words[-count] ^ _key_step(words[-1], index, count))
    return [np.hstack(words[index : index + 4]) for index in range(0, len(words), 4)]


def key_from_last_words(last: Bytes) -> Bytes:
    """Runs the schedule backward, from as many of its last bytes as the key has."""
    words = np.hsplit(last, count := last.shape[1] // 4)
    for index in reversed(range(count, 4 * (count + 7))):
        words = [words[-1] ^ _key_step(words[-2], index, count), *words[:-1]]
    return np.hstack(words)


class BytewiseAes(Attackable):
    """Attacked as most other firmware leaks: by the weight of an S-box's output.

    From the ciphertext, the second layer's subkeys are a round key without its MixColumns.
    """

    block_bytes = 16

    def __init__(self, key_bytes: int = 16) -> None:
        self.name, self.key_bytes = f"aes{8 * key_bytes}", key_bytes
        self.round_count, self.attack_layers = key_bytes // 4 + 6, -(-key_bytes // 16)

    def encrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        first, *middle, last = round_keys(keys)
        state = blocks ^ first
        for round_key in middle:
            state = mix_columns(SBOX[state][:, SHIFT_ROWS]) ^ round_key
        return SBOX[state][:, SHIFT_ROWS] ^ last

    def decrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        first, *middle, last = round_keys(keys)
        state = INVERSE_SBOX[blocks ^ last][:, UNSHIFT_ROWS]
        for round_key in reversed(middle):
            state = INVERSE_SBOX[unmix_columns(state ^ round_key)][:, UNSHIFT_ROWS]
        return state ^ first

    def state_before(self, last_round_keys: Sequence[Bytes], ciphertexts: Bytes) -> Bytes:
        """Before the last round, if its key is given; or else the ciphertexts."""
        if not last_round_keys:
            return ciphertexts
        return INVERSE_SBOX[ciphertexts ^ last_round_keys[0]][:, UNSHIFT_ROWS]

    def layer(self, earlier_subkeys: Sequence[Bytes], decrypt: bool) -> Layer:
        def known_inputs(blocks: Bytes) -> Bytes:
            if not earlier_subkeys:
                return blocks
            if decrypt:
                return unmix_columns(self.state_before(earlier_subkeys, blocks))
            return mix_columns(SBOX[blocks ^ earlier_subkeys[0]][:, SHIFT_ROWS])

        name = self.attacked_rounds(decrypt)[len(earlier_subkeys)]
        table = INVERSE_SBOX if decrypt else SBOX
        return Layer(name, known_inputs, weights(table)[:, None], 16, False, table)

    def layer_keys(self, keys: Bytes, decrypt: bool) -> list[Bytes]:
        schedule = round_keys(keys)
        both = [schedule[-1], unmix_columns(schedule[-2])] if decrypt else schedule
        return both[: self.attack_layers]

    def keys_from(self, earlier_subkeys: Sequence[Bytes], last: Bytes, decrypt: bool) -> Bytes:
        found = np.broadcast_arrays(*earlier_subkeys, last)
        if not decrypt:
            return np.hstack(found)[:, : self.key_bytes]
        in_order = [*map(mix_columns, found[1:]), found[0]]
        return key_from_last_words(np.hstack(in_order)[:, -self.key_bytes :])


class Aes128(BytewiseAes):
    """Attacked as our bitsliced firmware leaks: gate 0 is that weight, and 1 to 8 are its bits."""

    def layer(self, earlier_subkeys: Sequence[Bytes], decrypt: bool) -> Layer:
        bits = sliced_layer(INVERSE_SBOX if decrypt else SBOX)
        whole = super().layer(earlier_subkeys, decrypt)
        return replace(bits, gates=np.hstack([whole.gates, bits.gates]), outputs=whole.outputs)

    def for_other_firmware(self) -> Attackable:
        return BytewiseAes()


CIPHERS = (Aes128(),)
