"""What entries have in common for which the host writes a function's arguments into RAM."""

from abc import abstractmethod

import numpy as np

from masklab.bench.entries import memory
from masklab.bench.entries.base import Entry
from masklab.bench.sharing import InputByte, ShareByte, Sharing, Source, argument_share_bytes
from masklab.ciphers.base import Bytes, Transcript
from masklab.options import BenchOptions
from masklab.targets.own.placement import Part, Placement


class PlacedEntry(Entry):
    def _place(self, options: BenchOptions, arena: int) -> None:
        assert options.layout
        self._layout, self._arena = options.layout, arena
        self.sharing = Sharing(self._layout, options)
        self._placement = Placement(self._layout, options.shares)
        self._variables = {
            argument.symbol: memory.variable(self.elf, argument, size)
            for argument, size in zip(self._layout.argument, self.sharing.sizes, strict=True)
            if argument.symbol
        }

    @property
    @abstractmethod
    def _shared_at(self) -> int:
        """An instruction that each run comes to with its inputs as they were written."""

    @property
    @abstractmethod
    def _finished_at(self) -> int:
        """One that it comes to with its outputs written."""

    def _address(self, part: Part) -> int:
        return (self._variables[part.symbol] if part.symbol else self._arena) + part.offset

    def _extents(self, parts: list[Part]) -> list[memory.Extent]:
        return [(self._address(part), part.size) for part in parts]

    def inputs(self, first_index: int, runs: Transcript) -> Bytes:
        return np.hstack(list(self.sharing.share(first_index, runs).values()))

    def input_bytes(self) -> list[InputByte]:
        return self.sharing.input_bytes()

    def sources(self) -> list[Source]:
        return [source for index in self.sharing.inputs for source in self.sharing.sources(index)]

    def share_bytes(self) -> tuple[int, dict[ShareByte, int]]:
        addresses = {
            index: [
                address
                for start, size in self._extents(self._placement.parts[index])
                for address in range(start, start + size)
            ]
            for index in self.sharing.inputs
        }
        return self._shared_at, argument_share_bytes(self.options, addresses)

    def output_words(self) -> tuple[int, list[int]]:
        extents = self._extents(self._placement.outputs)
        words = [word for start, size in extents for word in range(start & ~3, start + size, 4)]
        return self._finished_at, words
