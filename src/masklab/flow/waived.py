"""The cycles of a run that a waiver covers: those of its code, and of all that this calls."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from masklab.flow.graph import FlowGraph
from masklab.targets.waiver import Waiver
from masklab.toolchain.elf import Elf
from masklab.toolchain.waived import waived_spans


class Waived:
    def __init__(self, elf: Elf, waiver: Waiver) -> None:
        self._starts, self._stops = np.sort(waived_spans(elf, waiver), axis=0).T
        self._is_function = bool(waiver.function)

    def has(self, addresses: ArrayLike) -> NDArray[np.bool_]:
        begun, ended = (
            np.searchsorted(ends, addresses, "right") for ends in (self._starts, self._stops)
        )
        return np.asarray(begun > ended)

    def cycles(self, graph: FlowGraph) -> NDArray[np.bool_]:
        is_called = np.append(self.has(graph.frames.call), False)  # the last is for no frame
        # A function that ends by jumping to another leaves no call behind, but its frame stays.
        frames, firsts = np.unique(graph.cycles.frame, return_index=True)
        is_called[frames] |= self.has(graph.cycles.address[firsts]) & self._is_function
        is_called[-1] = False
        while (more := is_called[graph.frames.caller] & ~is_called[:-1]).any():
            is_called[:-1] |= more
        return self.has(graph.cycles.address) | is_called[graph.cycles.frame]
