"""Finds the sharings of a flow graph, and the groups of words that are multiplied with each other.

Which share a node belongs to is only guessed. A sharing counts once its XOR is seen to depend on no
mask, so a wrong guess loses a sharing and never makes up one.
"""

from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.flow.graph import NONE, OPERATIONS, FlowGraph, Indices
from masklab.flow.words import Words
from masklab.stats.inputs import Integers

XOR, CONSTANT = OPERATIONS.index("xor"), OPERATIONS.index("constant")
COMMUTING = {OPERATIONS.index(name) for name in ("and", "or", "xor", "add")}


class Role(IntEnum):
    UNSHARED = 0
    #: A random word, a product of shares, or a sum of those.
    INTERNAL = 1
    #: A share of an input.
    GIVEN = 2
    #: A share to which a gadget has added something internal.
    SUM = 3
    #: Computed from shares of one index alone.
    DERIVED = 4


class Structure:
    def __init__(self, graph: FlowGraph, words: Words) -> None:
        self._graph, self._words = graph, words
        self._given = [nodes for nodes in graph.sharings() if len(set(nodes)) == len(nodes)]
        self.shares = max(map(len, self._given), default=1)
        operands = graph.nodes.operands
        #: Like `roles` and `share_index`, it has a last entry for `NONE`.
        self.is_product = np.zeros(len(operands) + 1, bool)
        joined = graph.where("and", "or")
        first, second = words.varying_bits[operands[joined, :2].T]
        self.is_product[joined] = first & second != 0
        self.roles, self.share_index = self._guess_roles()

    def _guess_roles(self) -> tuple[NDArray[np.int8], NDArray[np.int16]]:
        graph, count = self._graph, len(self.is_product)
        unshared, internal, given, summed, derived = map(int, Role)
        roles, indices = [unshared] * count, [NONE] * count
        random_inputs = [node for byte, node in graph.shares.items() if byte.role == "random"]
        for node in [*graph.where("random").tolist(), *random_inputs]:
            roles[node] = internal
        for nodes in self._given:
            for index, node in enumerate(nodes):
                roles[node], indices[node] = given, index
        columns = (*graph.nodes.operands[:, :2].T, graph.nodes.operation == XOR, self.is_product)
        for node, (a, b, is_xor, is_product) in enumerate(
            zip(*(column.tolist() for column in columns), strict=False)
        ):
            if roles[node] or not (roles[a] or roles[b]):
                continue
            one, other = indices[a], indices[b]
            if is_product:  # of shares with one index, it tells a sum which share that is
                roles[node], indices[node] = internal, one if one == other else NONE
            elif (one != other and one != NONE != other) or one == other == NONE:
                roles[node] = internal
            elif internal in (roles[a], roles[b]):
                roles[node], indices[node] = (
                    (summed, max(one, other)) if is_xor else (internal, NONE)
                )
            else:
                roles[node], indices[node] = derived, max(one, other)
        return np.array(roles, np.int8), np.array(indices, np.int16)

    def _gadget_outputs(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The sums that are finished, and a number for the gadget that each comes from."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        operands, roles = self._graph.nodes.operands[:, :2], self.roles
        goes_on = np.isin(roles, [Role.SUM, Role.INTERNAL]) & ~self.is_product
        is_used, is_added_to = np.zeros((2, len(roles)), bool)
        is_used[operands[~goes_on[:-1]]] = is_added_to[operands[goes_on[:-1]]] = True
        is_output = (roles == Role.SUM) & (is_used | ~is_added_to)
        # Each random word of a gadget goes into two of its outputs, and so links them.
        users = np.repeat(np.flatnonzero(goes_on), 2)
        used = operands[goes_on[:-1]].ravel()
        links = (goes_on & ~is_output)[used]
        edges = coo_array((links[links], (users[links], used[links])), shape=(len(roles),) * 2)
        outputs = np.flatnonzero(is_output)
        return outputs, connected_components(edges, directed=False)[1][outputs]

    @cached_property
    def forms(self) -> NDArray[np.intp]:
        """For each node a number that the other shares of its word have too, or `NONE`."""
        nodes, forms = self._graph.nodes, np.full(len(self.roles), NONE)
        numbers: dict[object, int] = {"constant": 0}
        forms[self._words.varying_bits == 0] = 0
        for word, shares in enumerate(self._given):
            forms[list(shares)] = numbers.setdefault(("input", word), len(numbers))
        for node, gadget in zip(*self._gadget_outputs(), strict=True):
            forms[node] = numbers.setdefault(("output", gadget), len(numbers))
        known = forms.tolist()
        derived = np.flatnonzero(self.roles == Role.DERIVED)
        operands = nodes.operands[derived, :2]
        constants = np.where(forms[operands] == 0, self._words.example(operands[..., None]), 0)
        columns = (derived, nodes.operation[derived], nodes.parameter[derived], operands, constants)
        for node, operation, parameter, (a, b), values in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            if NONE in (pair := (known[a], known[b])):
                continue
            if operation == XOR and 0 in pair:  # a constant goes to one share alone
                known[node] = max(pair)
            else:
                # A compiler may swap the operands from one share to the next.
                sides = list(zip(pair, values, strict=True))
                step = (operation, parameter, *(sorted(sides) if operation in COMMUTING else sides))
                known[node] = numbers.setdefault(step, len(numbers))
        return np.array(known)

    def is_of_one_share(self, words: Indices) -> NDArray[np.bool_]:
        indices = np.where(self.forms[words] > 0, self.share_index[words], NONE)
        is_alike = (indices == NONE) | (indices == indices.max(axis=-1, keepdims=True))
        return (is_alike & (self.forms[words] != NONE)).all(axis=-1) & (indices.max(axis=-1) >= 0)

    @cached_property
    def sharings(self) -> Indices:
        """Sharings x shares x 2 nodes: those of which all shares leak, by their first cycle."""
        terms = self._graph.terms
        has_forms = (self.forms[terms.word] != NONE) & (self.forms[terms.other] != NONE)
        pairs = np.column_stack([terms.word[has_forms], terms.other[has_forms]])
        pairs = pairs[self.is_of_one_share(pairs)]
        pairs[self.forms[pairs] == 0] = NONE
        pairs = np.take_along_axis(pairs, np.argsort(-self.forms[pairs], axis=1), axis=1)
        kinds = self.forms[pairs] @ [len(self.forms), 1]
        places, firsts = np.unique(
            kinds * self.shares + self.share_index[pairs[:, 0]], return_index=True
        )
        _, kind_of, counts = np.unique(
            places // self.shares, return_inverse=True, return_counts=True
        )
        firsts = firsts[counts[kind_of] == self.shares].reshape(-1, self.shares)
        found = pairs[firsts[np.argsort(firsts[:, 0])]]
        prints = self._words.prints(found)
        masks = np.bitwise_xor.reduce(self._words.mask_prints(found), axis=1)
        # Of equal sharings the one is kept that needs only one node for a share.
        order = np.argsort((found[..., 1] != NONE).any(axis=1), kind="stable")
        kept = order[np.unique(prints.sum(axis=1)[order], return_index=True)[1]]
        return found[np.sort(kept[(masks[kept] == 0) & prints[kept].all(axis=1)])]

    @property
    def factors(self) -> Indices:
        """Products x 2 words of one node each."""
        return self._graph.nodes.operands[self.is_product[:-1], :2, None]


class Groups(NamedTuple):
    #: The words of each group, all of which are multiplied with the same other words.
    members: list[Indices]
    #: Pairs of groups, in which each word of one is multiplied with each of the other.
    pairs: list[tuple[int, int]]

    def partners(self) -> list[list[int]]:
        partners: list[list[int]] = [[] for _ in self.members]
        for one, other in self.pairs:
            partners[one].append(other)
            partners[other].append(one)
        return partners


def find_groups(words: Words, factors: Indices, origins: Integers) -> Groups:
    """`factors` is products x 2 words, in the order in which they are computed. Words with other
    `origins`, which has the same shape, are kept apart."""
    flat = factors.reshape(-1, factors.shape[-1])
    prints, firsts, numbers = np.unique(words.prints(flat), return_index=True, return_inverse=True)
    edges = np.unique(np.sort(numbers.reshape(-1, 2), axis=1), axis=0)
    neighbours = np.zeros(len(prints), np.uint64)
    np.add.at(neighbours, edges, prints[edges[:, ::-1]])
    neighbours += origins.ravel()[firsts].astype(np.uint64)
    masks, groups = words.mask_prints(flat[firsts]).tolist(), np.zeros(len(prints), np.intp)
    members: list[list[int]] = []
    # By their neighbours: the group that is being filled, and the masks that are left in its XOR.
    filling: dict[int, tuple[int, int]] = {}
    for number in np.argsort(firsts).tolist():
        group, left = filling.pop(alike := int(neighbours[number]), (len(members), 0))
        if group == len(members):
            members.append([])
        members[group].append(firsts[number])
        groups[number] = group
        if left := left ^ masks[number]:  # a whole sharing ends its group
            filling[alike] = group, left
    pairs = np.unique(np.sort(groups[edges], axis=1), axis=0)
    return Groups([flat[rows] for rows in members], [(a, b) for a, b in pairs.tolist() if a != b])
