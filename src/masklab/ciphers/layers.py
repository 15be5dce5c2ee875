"""Layers whose intermediate is no function of a known value XOR a subkey."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from masklab.ciphers.base import Bytes, Layer


@dataclass(frozen=True)
class TabledLayer(Layer):
    """Key and input may meet anyhow: its `gates` are known inputs x guesses x intermediates, and
    its `outputs` known inputs x guesses."""

    def predictions(self) -> NDArray[np.float64]:
        return self.gates.transpose(1, 2, 0)

    def _output(self, known: Bytes, subkeys: Bytes) -> NDArray[Any]:
        assert self.outputs is not None
        return self.outputs[known, subkeys]


@dataclass(frozen=True, kw_only=True)
class DistanceLayer(Layer):
    """The bits that flip where an S-box's output and another known byte share a register."""

    is_tabled: ClassVar[bool] = False
    #: From the input blocks to that other byte: traces x columns.
    partners: Callable[[Bytes], Bytes]

    def values(self, blocks: Bytes, subkeys: Bytes) -> NDArray[Any]:
        return super().values(blocks, subkeys) ^ self.partners(blocks)

    def values_by_guess(self, blocks: Bytes, column: int) -> NDArray[Any]:
        return super().values_by_guess(blocks, column) ^ self.partners(blocks)[:, column, None]
