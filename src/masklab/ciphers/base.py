"""What a cipher's model offers. Blocks and keys are rows of bytes; one key may serve all rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.errors import BenchError
from masklab.seeds import Stream, random_rows

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint32]
#: Rows, each with a word for each block.
State = list[Words]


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
    #: The intermediate for each S-box input, whose weight leaks. By default its bits are the gates.
    outputs: NDArray[Any] | None = None

    #: Whether the predictions for a guess depend on the known input alone.
    is_tabled: ClassVar[bool] = True

    def predictions(self) -> NDArray[np.float64]:
        """Guesses x gates x known inputs."""
        values = np.arange(len(self.gates))
        return self.gates[values[:, None] ^ values].transpose(0, 2, 1)

    def _output(self, known: Bytes, subkeys: Bytes) -> NDArray[Any]:
        if self.outputs is not None:
            return self.outputs[known ^ subkeys]
        return (self.gates.astype(int) @ (1 << np.arange(self.gates.shape[1]))[::-1])[
            known ^ subkeys
        ]

    def values(self, blocks: Bytes, subkeys: Bytes) -> NDArray[Any]:
        """The intermediates, traces x columns. `subkeys` has a row for each trace, or one for
        all."""
        return self._output(self.known_inputs(blocks), subkeys)

    def values_by_guess(self, blocks: Bytes, column: int) -> NDArray[Any]:
        """One column's intermediate, traces x guesses."""
        guesses = np.arange(len(self.gates)).astype(np.uint8)
        return self._output(self.known_inputs(blocks)[:, column, None], guesses)

    def leakage(self, values: NDArray[Any]) -> NDArray[Any]:
        return weights(values)


def weights(values: NDArray[Any]) -> NDArray[np.float64]:
    """The bits that are set in each of these whole numbers."""
    as_bytes = np.ascontiguousarray(values)[..., None].view(np.uint8)
    return np.unpackbits(as_bytes, axis=-1).sum(axis=-1, dtype=float)


def output_bits(table: Bytes) -> NDArray[np.float64]:
    """A layer's gates where each output bit of the S-box lies in a word of its own."""
    bits = np.unpackbits(table[:, None], axis=1)
    return bits[:, np.ptp(bits, axis=0) > 0].astype(float)


class Transcript(NamedTuple):
    """Some runs of the firmware: what it is sent and must return, and what a file keeps of them."""

    keys: Bytes
    sent: Bytes
    returned: Bytes
    plaintext: Bytes
    ciphertext: Bytes

    def rows(self, part: slice) -> "Transcript":
        return Transcript._make(array[part] for array in self)


class Cipher(ABC):
    name: str
    key_bytes: int
    block_bytes: int
    max_shares: int = 128
    #: The values of `decrypt` that it takes.
    directions: tuple[bool, ...] = (False, True)
    #: What a capture varies unless told.
    usual_vary: str = "plaintext"
    #: False if only the firmware knows its outputs.
    can_encrypt: bool = True
    why_unverifiable = "that takes a reference in the target file"

    @property
    def label(self) -> str:
        """The name in files and for make: short, and of letters, digits and hyphens."""
        return self.name

    def sources(self) -> dict[str, bytes]:
        """Files that a build adds to the firmware's own, by their path there."""
        return {}

    @property
    def calls(self) -> int:
        """About how often a run calls the block cipher."""
        return 1

    @abstractmethod
    def encrypt(self, keys: Bytes, blocks: Bytes) -> Bytes: ...

    @abstractmethod
    def decrypt(self, keys: Bytes, blocks: Bytes) -> Bytes: ...

    def transcript(self, keys: Bytes, inputs: Bytes, decrypt: bool) -> Transcript:
        # With one key throughout, the model runs one key schedule.
        outputs = (self.decrypt if decrypt else self.encrypt)(distinct_rows(keys), inputs)
        return Transcript(
            keys, inputs, outputs, *((outputs, inputs) if decrypt else (inputs, outputs))
        )

    def accept(self, runs: Transcript, outputs: Bytes, first_index: int) -> None:
        """Take note of what the firmware returned, and raise if that is wrong."""
        require_outputs(outputs, runs.returned, first_index)

    def valid(self, keys: Bytes, blocks: Bytes, seed: int, start: int) -> tuple[Bytes, Bytes]:
        """These random bytes of the traces from `start` on, or others where not all are inputs."""
        return keys, blocks

    def drawn(self, seed: int, start: int, count: int) -> tuple[Bytes, Bytes]:
        """Random keys and inputs."""
        random = random_rows(
            seed, Stream.PER_TRACE, start, count, self.key_bytes + self.block_bytes
        )
        keys, blocks = (part.copy() for part in np.hsplit(random, [self.key_bytes]))
        return self.valid(keys, blocks, seed, start)

    def valid_fixed(self, key: Bytes, block: Bytes, seed: int) -> tuple[Bytes, Bytes]:
        """The same for one key and one input, whose weights are to stay far from the average."""
        return key, block

    def require_valid(self, key: bytes | None, block: bytes | None) -> None:
        """Raise if a user's key or input, of the right size, is none."""
        return

    def in_commands(self, runs: Transcript) -> Transcript:
        """What our harness's commands for keys and blocks carry of these runs."""
        return runs

    def example(self, decrypt: bool) -> Transcript:
        key, block = (
            np.arange(size, dtype=np.uint8)[None] for size in (self.key_bytes, self.block_bytes)
        )
        return self.transcript(key, block, decrypt)


def require_outputs(outputs: Bytes, expected: Bytes, first_index: int) -> None:
    is_wrong = (outputs != expected).any(axis=1)
    if is_wrong.any():
        row = int(is_wrong.argmax())
        raise BenchError(
            f"Trace {first_index + row} has a wrong output: the firmware gave "
            f"{outputs[row].tobytes().hex()} and the model {expected[row].tobytes().hex()}. "
            "Mend the firmware or the model."
        )


def distinct_rows(keys: Bytes) -> Bytes:
    return keys[:1] if (keys == keys[:1]).all() else keys


class Attackable(Cipher):
    """A block cipher whose first keyed S-boxes take a known value XORed with a round key."""

    #: The S-box layers that an attack passes.
    attack_layers: int = 1
    #: The shortest region that holds those layers, in either direction.
    attack_region: str = "round1.sbox"

    def for_other_firmware(self) -> "Attackable":
        """The model for traces that are not of our firmware, and so may hold other values."""
        return self

    def attacked_rounds(self, decrypt: bool) -> list[str]:
        """The region of each layer's round."""
        return [f"round{index + 1}" for index in range(self.attack_layers)]

    @property
    def whole_attacked_rounds(self) -> str:
        """The region of an encryption from its first round to the end of the last attacked one."""
        last = self.attacked_rounds(decrypt=False)[-1]
        return last if last == "round1" else f"round1..{last}"

    def attacked_sboxes(self, decrypt: bool) -> list[str]:
        """The region of each layer's S-boxes."""
        return [f"{name}.sbox" for name in self.attacked_rounds(decrypt)]

    def attacked_ands(self, regions: Iterable[str], decrypt: bool) -> list[str]:
        """Those of the regions that are masked ANDs of the attacked layers."""
        prefixes = tuple(f"{name}.and" for name in self.attacked_rounds(decrypt))
        return [name for name in regions if name.startswith(prefixes)]

    @abstractmethod
    def layer(self, earlier_subkeys: Sequence[Bytes], decrypt: bool) -> Layer:
        """The next layer to attack, given each earlier layer's subkeys, one for each column. Those
        may also have a row for each block."""

    @abstractmethod
    def layer_keys(self, keys: Bytes, decrypt: bool) -> list[Bytes]:
        """The true subkeys of each attacked layer: keys x columns."""

    def subkeys(self, key: Bytes, decrypt: bool) -> list[Bytes]:
        """The same for one key."""
        return [rows[0] for rows in self.layer_keys(key.reshape(-1, self.key_bytes), decrypt)]

    @abstractmethod
    def keys_from(self, earlier_subkeys: Sequence[Bytes], last: Bytes, decrypt: bool) -> Bytes:
        """The keys that fit the earlier subkeys and any row of `last`, candidates x columns.

        Where the layers do not determine a key, the rows are shorter: the round keys themselves.
        """


class Round(NamedTuple):
    #: Each AND's output, in the order in which they run.
    gates: State
    sbox_output: State
    output: State


class Bitsliced(Attackable):
    """Its firmware keeps the state as rows of shared words, and a column of them is an S-box."""

    @abstractmethod
    def rounds(self, keys: Bytes, blocks: Bytes, decrypt: bool) -> Iterator[Round]: ...

    @abstractmethod
    def before_linear_layer(self, state: State) -> State:
        """Undoes an encryption round's last layer. It is linear, so it serves single shares too."""

    @abstractmethod
    def sbox_table(self) -> Bytes:
        """With row 0 as the most significant bit."""
