"""Where two values meet that must not, instruction by instruction.

With two shares, that is where the search of `verify` cannot show a transition to be harmless. With
more, no search is quick enough, and a transition must show no more than one value of the code does.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from masklab.flow.graph import COMPONENTS, NONE, OPERATIONS, FlowGraph
from masklab.flow.probing import Probes
from masklab.flow.replay import Replay

SEARCH_SECONDS, SIGNATURE_RUNS = 20, 64
#: In place of a share's index: a word of several shares, or one with a random word in it.
MIXED = -2
#: With one of its operands, the result of these shows no more than its operands together do.
_BITWISE = ("and", "or", "shift_left", "shift_right", "shift_signed", "rotate")


class Meeting(NamedTuple):
    component: str
    #: The one that is overwritten, or `NONE`.
    register: int
    word: int
    other: int


class Step(NamedTuple):
    """One instruction, once."""

    address: int
    meetings: list[Meeting]
    #: The components that it leaves a share or a mask in.
    soiled: set[str]
    #: For each register that held or gets one of those: whether it does now.
    written: dict[int, bool]
    #: The nodes of its two operands and of those before them, if none is public.
    operands: dict[str, tuple[int, int]]


class Meetings:
    def __init__(self, replay: Replay, graph: FlowGraph) -> None:
        self._replay, self._graph, self._probes = replay, graph, Probes(replay, graph)
        self._is_known = self._probes.secrecy.is_known

    @cached_property
    def _share_of(self) -> NDArray[np.intp]:
        """For each node: the one index of shares that it is made of, `MIXED`, or `NONE`."""
        graph = self._graph
        given = {node: byte.share for byte, node in graph.shares.items() if byte.role != "random"}
        shares, is_lookup = (
            [NONE] * len(self._is_known),
            graph.nodes.operation == OPERATIONS.index("lookup"),
        )
        for node in np.flatnonzero(~self._is_known).tolist():
            kinds = {shares[operand] for operand in graph.nodes.operands[node].tolist()} - {NONE}
            shares[node] = given.get(
                node, kinds.pop() if len(kinds) == 1 and not is_lookup[node] else MIXED
            )
        return np.array(shares)

    @cached_property
    def _signatures(self) -> NDArray[np.uint64]:
        """For each node a hash of its values in some runs, which is linear in them."""
        runs, _ = self._replay.runs(0, SIGNATURE_RUNS, plan="random", vary="both")
        nodes = range(len(self._graph.nodes.operation))
        _, values = self._graph.values(
            self._replay.inputs(0, runs), range(SIGNATURE_RUNS), nodes, True
        )
        hashes = np.zeros(len(nodes) + 1, np.uint64)
        for row in values:
            hashes = hashes << np.uint64(1) | hashes >> np.uint64(63)
            hashes[:-1] ^= row
        return hashes

    @cached_property
    def _values(self) -> NDArray[np.uint64]:
        return np.union1d(self._signatures[self._graph.terms.word], np.zeros(1, np.uint64))

    def are_harmless(self, words: ArrayLike, others: ArrayLike) -> NDArray[np.bool_]:
        """For each pair of nodes, whether their XOR shows no more than one value does."""
        words, others, nodes = np.asarray(words), np.asarray(others), self._graph.nodes
        is_bitwise = np.isin(nodes.operation, list(map(OPERATIONS.index, _BITWISE)))
        difference = self._signatures[words] ^ self._signatures[others]
        found = self._values[
            np.searchsorted(self._values, difference).clip(max=len(self._values) - 1)
        ]
        harmless = self._is_known[words] | self._is_known[others] | (found == difference)
        harmless |= (self._share_of[words] == self._share_of[others]) & (self._share_of[words] >= 0)
        for result, operand in (words, others), (others, words):
            harmless |= is_bitwise[result] & (nodes.operands[result] == operand[:, None]).any(
                axis=1
            )
        return np.asarray(harmless)

    def _harmful_terms(self) -> NDArray[np.intp]:
        terms, probed = self._graph.terms, self._probes.terms.astype(np.intp)
        probed = probed[~(self._is_known[terms.word[probed]] | self._is_known[terms.other[probed]])]
        if (
            len(probed)
            and self._replay.options.shares == 2
            and self._replay.options.resolved_target.has_boolean_shares
        ):
            search = self._probes.search(1, False, SEARCH_SECONDS, SEARCH_SECONDS)
            if search.secure_order or (search.suspects and not search.is_cut):
                suspects = [term for each in search.suspects for term in each.probes[0].terms]
                return np.intersect1d(probed, suspects).astype(np.intp)
        return probed[~self.are_harmless(terms.word[probed], terms.other[probed])]

    def steps(self) -> list[Step]:
        terms, addresses = self._graph.terms, self._graph.cycles.address
        is_first = np.append(True, addresses[1:] != addresses[:-1])
        steps = [Step(address, [], set(), {}, {}) for address in addresses[is_first].tolist()]
        is_harmful = np.zeros(len(terms.word), bool)
        is_harmful[self._harmful_terms()] = True
        columns = (
            np.cumsum(is_first)[terms.cycle] - 1,
            terms.component,
            terms.register,
            terms.word,
            terms.other,
            ~self._is_known[terms.word],
            is_harmful,
        )
        for number, component, register, word, other, is_share, harms in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            step, name = steps[number], COMPONENTS[component]
            if register >= 0:
                step.written[register] = is_share
            elif is_share:
                step.soiled.add(name)
            if name in ("latch_a", "latch_b"):
                step.operands[name] = word, other
            if harms:
                step.meetings.append(Meeting(name, register, word, other))
        return steps

    @cached_property
    def _inputs(self) -> dict[int, str]:
        names = {}
        for byte, node in reversed(self._graph.shares.items()):
            share = "" if byte.role == "random" else f"share {byte.share} of "
            names[node] = f"{share}{byte.role} word {byte.offset // 4}"
        return names

    def origin(self, node: int) -> str | int:
        """The name of an input or a mask, or else the address of the instruction that made it."""
        if (
            self._graph.nodes.operation[node] == OPERATIONS.index("random")
            and node not in self._inputs
        ):
            return "a random word"
        return self._inputs.get(node, int(self._graph.nodes.address[node]))

    def share_of(self, node: int) -> int | None:
        return share if (share := int(self._share_of[node])) >= 0 else None
