"""The targets `sbox:HEX`: sixteen S-boxes of any table, on key XOR input.

An entry of key, input or output has one byte, or two above 8 input bits. Input bits beyond the
table's are ignored.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from masklab import circuits
from masklab.ciphers.base import Attackable, Bytes, Layer
from masklab.ciphers.slices import BYTE_SLOTS, sliced_layer
from masklab.circuits.decompose import decompose
from masklab.circuits.layer import layer_source
from masklab.circuits.tables import parse_table, table_hex
from masklab.errors import InputError
from masklab.files import cache_folder, write_atomically

BOXES = 16


class Sboxes(Attackable):
    directions = (False,)

    def __init__(self, text: str) -> None:
        self.table = parse_table(text, output_bits=16)
        self.name = f"sbox:{table_hex(self.table)}"
        self._entry_bytes = 1 if len(self.table) <= 256 else 2
        self.key_bytes = self.block_bytes = BOXES * self._entry_bytes

    @property
    def label(self) -> str:
        return f"sbox-{hashlib.sha256(self.name.encode()).hexdigest()[:8]}"

    def sources(self) -> dict[str, bytes]:
        words = self.block_bytes // 4
        parameters = f"#pragma once\n\n#define KEY_WORDS   {words}\n#define BLOCK_WORDS {words}\n"
        return {
            "sbox_masked/parameters.h": parameters.encode(),
            "sbox_masked/layer.S": self._cached_layer(),
        }

    def _cached_layer(self) -> bytes:
        """A decomposition takes seconds, and each process that builds the target needs it."""
        digest = hashlib.sha256(f"{self.name}{BYTE_SLOTS}".encode())
        for module in [Path(__file__), *sorted(Path(circuits.__file__).parent.glob("*.py"))]:
            digest.update(module.read_bytes())
        path = cache_folder() / "layers" / f"{digest.hexdigest()[:24]}.S"
        if not path.is_file():
            write_atomically(path, self._generate().encode(), replace=True)
        return path.read_bytes()

    def _generate(self) -> str:
        circuit = decompose(self.table, parallel=2)
        # An entry's high byte comes first in a block. Its bits beyond the output's become zero.
        slots = [8 * byte + s for byte in reversed(range(self._entry_bytes)) for s in BYTE_SLOTS]
        zero = circuit.inputs + len(circuit.gates)
        padded = replace(
            circuit,
            gates=(*circuit.gates, ("xor", 0, 0)),
            outputs=circuit.outputs + (zero,) * (len(slots) - len(circuit.outputs)),
        )
        return layer_source("sbox_layer", padded, 16, slots, independent_inputs=True)

    def encrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        entry = f">u{self._entry_bytes}"
        inputs = np.ascontiguousarray(keys ^ blocks).view(entry) & len(self.table) - 1
        return np.array(self.table, entry)[inputs].view(np.uint8)

    def decrypt(self, keys: Bytes, blocks: Bytes) -> Bytes:
        raise InputError("An sbox: target only encrypts. For its inverse, give the inverse table.")

    def layer(self, earlier_subkeys: Sequence[Bytes], decrypt: bool) -> Layer:
        if self._entry_bytes > 1 or len(set(self.table)) == 1:
            raise InputError(
                "Attacks take an S-box of up to 8 bits that is not constant. Use tvla."
            )
        return sliced_layer(np.array(self.table, np.uint8))

    def layer_keys(self, keys: Bytes, decrypt: bool) -> list[Bytes]:
        return [keys & np.uint8(min(len(self.table), 256) - 1)]

    def keys_from(self, earlier_subkeys: Sequence[Bytes], last: Bytes, decrypt: bool) -> Bytes:
        return last


FAMILIES = {"sbox": Sboxes}
