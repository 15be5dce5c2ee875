"""The arguments of a user's ELF, shared on the host, one whole share after another."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from masklab.bench import planting
from masklab.ciphers.base import Bytes, Transcript
from masklab.options import BenchOptions
from masklab.seeds import Stream, random_rows
from masklab.targets.own.layout import INPUTS, Layout


class ShareByte(NamedTuple):
    """One byte of one share of an input."""

    #: The role of the input: "key", "plaintext" or "random", or "state" for planted words.
    #: Several inputs of one role follow each other.
    role: str
    offset: int
    share: int
    #: Which byte of its word in RAM it is, from the lowest.
    lane: int


class InputByte(NamedTuple):
    """What one byte of a run's row of input is."""

    #: "secret", "random" or "zero".
    kind: str
    #: For a secret: the places in the row of the random bytes that it is XORed with.
    masks: tuple[int, ...] = ()


def argument_share_bytes(options: BenchOptions, starts: dict[int, int]) -> dict[ShareByte, int]:
    """The address of each byte of a user's inputs, given each argument's start by its index."""
    assert options.layout
    places, earlier = {}, Counter[str]()
    for index, argument in enumerate(options.layout.argument):
        if argument.role in INPUTS and index in starts:
            for at in range(argument.size(options.shares)):
                (share, byte), address = divmod(at, argument.bytes), starts[index] + at
                offset = earlier[argument.role] + byte
                places[ShareByte(argument.role, offset, share, address % 4)] = address
            earlier[argument.role] += argument.bytes
    return places


class Sharing:
    def __init__(self, layout: Layout, options: BenchOptions) -> None:
        self._layout, self._options = layout, options
        self.sizes = [argument.size(options.shares) for argument in layout.argument]
        self.inputs = [i for i, argument in enumerate(layout.argument) if argument.role in INPUTS]
        self.output_bytes = sum(self.sizes[index] for index in layout.outputs)

    def share(self, first_index: int, runs: Transcript) -> dict[int, Bytes]:
        """Each input's bytes for each run, by the argument's index."""
        equal = planting.are_equal(self._options, first_index, len(runs.keys))
        return self.share_as(first_index, runs, equal)

    def share_as(
        self, first_index: int, runs: Transcript, equal: planting.Flags | None
    ) -> dict[int, Bytes]:
        """In the runs that `equal` marks, the shares are as equal as the values allow."""
        count, size = len(runs.keys), sum(self.sizes[index] for index in self.inputs)
        if self._options.rng == "off":
            fresh = np.zeros((count, size), np.uint8)
        else:
            seed = getattr(self._options, "seed", None) or 0
            fresh = random_rows(seed, Stream.HOST_MASKS, first_index, count, size)
        secrets, shared = {"key": runs.keys, "plaintext": runs.plaintext}, {}
        for index in self.inputs:
            role, width = self._layout.argument[index].role, self._layout.argument[index].bytes
            shared[index], fresh = np.hsplit(fresh, [self.sizes[index]])
            if role in secrets:
                secret, secrets[role] = np.hsplit(secrets[role], [width])
                if equal is not None:
                    copies = self.sizes[index] // width
                    common = secret if copies % 2 else shared[index][:, :width]
                    shared[index][equal] = np.tile(common[equal], copies)
                shared[index][:, :width] = secret ^ _joined(shared[index][:, width:], width)
        return shared

    def input_bytes(self) -> list[InputByte]:
        """For the inputs of `share`, one after another."""
        row: list[InputByte] = []
        fresh = InputByte("zero" if self._options.rng == "off" else "random")
        for index in self.inputs:
            argument, start = self._layout.argument[index], len(row)
            row += [fresh] * self.sizes[index]
            for at in range(start, start + argument.bytes) if argument.role != "random" else ():
                masks = range(at + argument.bytes, len(row), argument.bytes)
                row[at] = InputByte("secret", tuple(masks) if fresh.kind == "random" else ())
        return row

    def join(self, outputs: Bytes) -> Bytes:
        parts = [outputs[:, :0]]
        for index in self._layout.outputs:
            shares, outputs = np.hsplit(outputs, [self.sizes[index]])
            parts.append(_joined(shares, self._layout.argument[index].bytes))
        return np.hstack(parts)


def _joined(shares: Bytes, width: int) -> Bytes:
    return np.bitwise_xor.reduce(shares.reshape(len(shares), shares.shape[1] // width, width), 1)
