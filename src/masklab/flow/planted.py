"""What the flow graph of a run with planted shares shows: where they reach, and which two meet."""

import heapq
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.flow.graph import NONE, OPERATIONS, FlowGraph

XOR = OPERATIONS.index("xor")


class Reach(NamedTuple):
    """The addresses of the instructions that touch a share."""

    touching: frozenset[int]
    #: Those that handle one before any fresh random word has entered it. Only there do the groups
    #: differ, since the output of an AND or a refresh is a uniform sharing in both.
    covered: frozenset[int]


class PlantedGraph:
    def __init__(self, graph: FlowGraph) -> None:
        self._graph = graph

    @cached_property
    def _planted(self) -> dict[int, tuple[int, int]]:
        """For each node that is one share: the number of its word, and its index."""
        sharings = (nodes for nodes in self._graph.sharings() if len(set(nodes)) == len(nodes) > 1)
        return {
            node: (word, share)
            for word, nodes in enumerate(sharings)
            for share, node in enumerate(nodes)
        }

    def reach(self) -> Reach | None:
        """None if the graph does not know the shares."""
        graph = self._graph
        shared = {node for nodes in graph.sharings() if len(nodes) > 1 for node in nodes}
        if not shared:
            return None
        given = {node for byte, node in graph.shares.items() if byte.role == "random"}
        drawn = graph.where("random")
        has_share = graph.descendants(shared)
        is_masked = graph.descendants([*drawn[drawn > max(shared)], *given - shared])

        def instructions(is_marked: NDArray[np.bool_]) -> frozenset[int]:
            is_marked = np.append(is_marked, False)  # for NONE
            cycles = graph.terms.cycle[is_marked[graph.terms.word] | is_marked[graph.terms.other]]
            has_cycle = np.bincount(cycles, minlength=len(graph.cycles.address)) > 0
            return frozenset(np.unique(graph.cycles.address[has_cycle]).tolist())

        return Reach(instructions(has_share), instructions(has_share & ~is_masked))

    def meeting_shares(self, term: int) -> tuple[int, int] | None:
        """The indices of two shares of one planted word on which the term depends."""
        nodes, terms = self._graph.nodes, self._graph.terms
        # Whether each node still to visit is in the term's XOR an odd number of times, and whether
        # it enters some other operation. What does neither has cancelled out.
        uses: dict[int, tuple[bool, bool]] = {}
        queue: list[int] = []

        def use(node: int, is_added: bool, is_operand: bool) -> None:
            if node not in uses:
                heapq.heappush(queue, -node)
            was_added, was_operand = uses.get(node, (False, False))
            uses[node] = was_added != is_added, was_operand or is_operand

        use(int(terms.word[term]), True, False)
        use(int(terms.other[term]), True, False)
        seen: dict[int, int] = {}
        while queue:
            is_added, is_operand = uses[node := -heapq.heappop(queue)]
            if node == NONE or not (is_added or is_operand):
                continue
            if node in self._planted:
                word, share = self._planted[node]
                if (other := seen.setdefault(word, share)) != share:
                    return min(share, other), max(share, other)
                continue
            is_xor = nodes.operation[node] == XOR
            for operand in nodes.operands[node].tolist():
                use(operand, is_xor and is_added, is_operand or not is_xor)
        return None
