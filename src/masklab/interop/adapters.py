"""Trace sets as lascar containers, and intermediates as its selection functions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from masklab.ciphers.base import Attackable
from masklab.errors import InputError
from masklab.interop import load_lascar
from masklab.traces.base import TraceSet


def container(traces: TraceSet) -> Any:
    lascar = load_lascar()

    def read(start: int, stop: int) -> Any:
        arrays = traces.read(start, stop).arrays()
        # lascar squares samples in their own type, and its CPA is slow on integers.
        leakages = arrays.pop("traces").astype(np.float64)
        values = np.empty(
            len(leakages), [(name, a.dtype, a.shape[1:]) for name, a in arrays.items()]
        )
        for name, array in arrays.items():
            values[name] = array
        return lascar.TraceBatchContainer(leakages, values)

    class Container(lascar.AbstractContainer):  # type: ignore[name-defined,misc]
        def generate_trace(self, index: int) -> Any:
            return read(index % len(traces), index % len(traces) + 1)[0]

        def generate_trace_batch(self, start: int, stop: int) -> Any:
            return read(start, stop)

    return Container(len(traces))


def selection(
    cipher: Attackable, column: int, gate: int, decrypt: bool
) -> Callable[[Any, int], int]:
    layer = cipher.layer([], decrypt)
    for name, index, count in (
        ("column", column, layer.columns),
        ("gate", gate, layer.gates.shape[1]),
    ):
        if not 0 <= index < count:
            raise InputError(
                f"{cipher.name} has no {name} {index}. Give one from 0 to {count - 1}."
            )
    # A first layer's input is an XOR of functions of single bytes, so numba can sum it from tables.
    blocks = (
        np.arange(256, dtype=np.uint8)[:, None]
        * np.eye(cipher.block_bytes, dtype=np.uint8)[:, None]
    )
    tables = np.stack([layer.known_inputs(block)[:, column] for block in blocks]).astype(np.int64)
    tables[1:] ^= tables[0, 0]  # what a block of zeros gives is in every table, and counts once
    outputs, source = (
        layer.gates[:, gate].astype(np.int64),
        "ciphertext" if decrypt else "plaintext",
    )

    def intermediate(value: Any, guess: int) -> int:
        sbox_input = np.int64(guess)
        for position in range(len(tables)):
            sbox_input ^= tables[position, value[source][position]]
        return outputs[sbox_input]

    return intermediate
