"""The arguments of a user's function, shared on the host."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from masklab.bench import planting
from masklab.ciphers.base import Bytes, Transcript
from masklab.options import BenchOptions
from masklab.seeds import Stream, random_rows
from masklab.targets.own import values
from masklab.targets.own.argument import INPUTS, SECRETS
from masklab.targets.own.layout import Layout
from masklab.targets.own.shares import UsersShares, shares_of, stored_order

TRIED_VALUES = 8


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
    """What one byte of a run's row of input is to a proof."""

    #: "random" if it is uniform and independent of the other random ones, "zero", or "secret".
    kind: str
    #: For a secret: the places in the row of the random bytes that it is XORed with.
    masks: tuple[int, ...] = ()


class Source(NamedTuple):
    """What one byte of a run's row of input was declared as."""

    #: "secret", also for a share of one; "public"; or "mask".
    kind: str
    argument: int = 0
    #: Which of the argument's shares it is part of, and their number. Any fewer of them say
    #: nothing of the value. Where that is not known, all count as one.
    share: int = 0
    shares: int = 1


def argument_share_bytes(
    options: BenchOptions, addresses: Mapping[int, Sequence[int]]
) -> dict[ShareByte, int]:
    """The address of each byte of a user's inputs, given those of each argument by its index."""
    assert options.layout
    places, earlier = {}, Counter[str]()
    for index, argument in enumerate(options.layout.argument):
        if argument.role in INPUTS and index in addresses:
            order = stored_order(argument, options.shares).tolist()
            for at, address in sorted(zip(order, addresses[index], strict=True)):
                share, byte = divmod(at, argument.bytes)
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
        self._shares = [shares_of(argument, options.shares) for argument in layout.argument]
        self._orders = [stored_order(argument, options.shares) for argument in layout.argument]
        if layout.needs_python:
            self._try_out()

    def _try_out(self) -> None:
        keys, texts = self._options.cipher.drawn(0, 0, TRIED_VALUES)
        for index, plain in self._plain(keys, texts).items():
            if isinstance(shares := self._shares[index], UsersShares):
                random = random_rows(0, Stream.HOST_MASKS, 0, len(plain), shares.random_bytes)
                shares.try_out(plain, random)

    def _plain(self, keys: Bytes, texts: Bytes) -> dict[int, Bytes]:
        left, plain = {"key": keys, "plaintext": texts}, {}
        for index, argument in enumerate(self._layout.argument):
            if argument.role in left:
                plain[index], left[argument.role] = np.hsplit(left[argument.role], [argument.bytes])
        return plain

    def _random_bytes(self, index: int) -> int:
        argument, shares = self._layout.argument[index], self._shares[index]
        if argument.role in SECRETS:
            return shares.random_bytes
        return shares.count * (values.random_bytes_for(argument) or argument.bytes)

    def share(self, first_index: int, runs: Transcript) -> dict[int, Bytes]:
        """Each input's bytes for each run, by the argument's index."""
        equal = planting.are_equal(self._options, first_index, len(runs.keys))
        return self.share_as(first_index, runs, equal)

    def share_as(
        self, first_index: int, runs: Transcript, equal: planting.Flags | None
    ) -> dict[int, Bytes]:
        """In the runs that `equal` marks, the shares are as equal as the values allow."""
        count, size = len(runs.keys), sum(map(self._random_bytes, self.inputs))
        if self._options.rng == "off":
            fresh = np.zeros((count, size), np.uint8)
        else:
            seed = getattr(self._options, "seed", None) or 0
            fresh = random_rows(seed, Stream.HOST_MASKS, first_index, count, size)
        plain, shared = self._plain(runs.keys, runs.plaintext), {}
        for index in self.inputs:
            argument = self._layout.argument[index]
            rows, fresh = np.hsplit(fresh, [self._random_bytes(index)])
            if index in plain:
                rows = self._shares[index].split(plain[index], rows, equal)
            elif each := values.random_bytes_for(argument):
                rows = values.drawn(argument, rows.reshape(-1, each)).reshape(count, -1)
            shared[index] = rows[:, self._orders[index]] if argument.interleaved else rows
        return shared

    def input_bytes(self) -> list[InputByte]:
        """For the inputs of `share`, one after another."""
        row: list[InputByte] = []
        fresh = InputByte("zero" if self._options.rng == "off" else "random")
        for index in self.inputs:
            argument, start = self._layout.argument[index], len(row)
            if argument.role == "random":
                # A proof for any bytes at all holds for those of a range too.
                kind = InputByte("secret") if values.random_bytes_for(argument) else fresh
                row += [kind] * self.sizes[index]
            elif not argument.has_boolean_shares:
                row += [InputByte("secret")] * self.sizes[index]
            else:
                row += [fresh] * self.sizes[index]
                places = start + np.argsort(self._orders[index]).reshape(-1, argument.bytes)
                for first, *masks in places.T.tolist():
                    row[first] = InputByte("secret", tuple(masks) if fresh.kind == "random" else ())
        return row

    def sources(self, index: int) -> list[Source]:
        """For each byte of one input."""
        argument, size = self._layout.argument[index], self.sizes[index]
        if not argument.is_secret:
            return [Source("mask" if argument.role == "random" else "public", index)] * size
        if argument.share or self._options.rng == "off":
            return [Source("secret", index)] * size
        shares = (self._orders[index] // argument.bytes).tolist()
        return [Source("secret", index, share, self._shares[index].count) for share in shares]

    def join(self, outputs: Bytes) -> Bytes:
        parts = [outputs[:, :0]]
        for index in self._layout.outputs:
            shares, outputs = np.hsplit(outputs, [self.sizes[index]])
            if self._layout.argument[index].interleaved:
                shares = shares[:, np.argsort(self._orders[index])]
            parts.append(self._shares[index].join(shares))
        return np.hstack(parts)
