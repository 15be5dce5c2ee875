"""What a cipher's model offers. Blocks and keys are rows of bytes; one key may serve all rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Layer:
    """A layer of equal S-boxes, as an attack sees it. Each column adds a small subkey to a
    known input, and each gate's leakage is a function of their XOR."""

    name: str
    #: From the cipher's input blocks to the known part of each column's input: traces x columns.
    known_inputs: Callable[[Bytes], Bytes]
    #: The predicted leakage for each S-box input: inputs x gates.
    gates: NDArray[np.float64]
    columns: int
    #: All columns share one word, so a gate leaks at the same sample in each.
    bitsliced: bool

    def predictions(self) -> NDArray[np.float64]:
        """Guesses x gates x known inputs."""
        values = np.arange(len(self.gates))
        return self.gates[values[:, None] ^ values].transpose(0, 2, 1)


class Cipher(ABC):
    name: str
    key_bytes: int
    block_bytes: int
    #: False for a model that serves only to attack other tools' traces.
    has_firmware: bool = True
    #: The S-box layers that an attack must pass to learn the whole key.
    attack_layers: int = 1
    #: The shortest region that holds those layers.
    attack_region: str = "round1.sbox"

    @abstractmethod
    def encrypt(self, keys: Bytes, blocks: Bytes) -> Bytes: ...

    @abstractmethod
    def decrypt(self, keys: Bytes, blocks: Bytes) -> Bytes: ...

    @abstractmethod
    def layer(self, earlier_subkeys: Sequence[Bytes], decrypt: bool) -> Layer:
        """The next layer to attack, given each earlier layer's subkeys, one for each column."""

    @abstractmethod
    def subkeys(self, key: Bytes, decrypt: bool) -> list[Bytes]:
        """The true subkeys of each attacked layer."""

    @abstractmethod
    def keys_from(self, earlier_subkeys: Sequence[Bytes], last: Bytes, decrypt: bool) -> Bytes:
        """The keys that fit the earlier subkeys and any row of `last`, candidates x columns."""
