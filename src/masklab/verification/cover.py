"""Looks for few probes that together see every share of one word.

A transition that joins two shares covers both with one probe. So where shares meet, about half as
many probes as shares are enough, which no search through all sets could find at many shares.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.flow.graph import NONE, OPERATIONS, FlowGraph
from masklab.flow.probing import Probes, Seen, Suspect

#: So many sharings of inputs are tried, and as many of the operands of ANDs.
MOST_SHARINGS = 6
SOLVER_SECONDS = 5


class Sight(NamedTuple):
    """A term that shows one share, or the XOR of two."""

    #: How many of them are ANDed with another word, each of which halves the bias.
    products: int
    term: int
    is_pair: bool


def covers(probes: Probes, shares: int) -> list[Suspect]:
    """The smallest first. Each is only a guess, until it has been confirmed."""
    inputs = [nodes for nodes in probes.graph.sharings() if len(set(nodes)) == shares]
    sharings = [*_operands(probes, shares), *inputs[:: len(inputs) // MOST_SHARINGS + 1]]
    found = filter(None, (_fewest(_sights(probes, nodes), shares) for nodes in sharings))
    return [
        Suspect(
            [
                Seen([sight.term], joins_shares=sight.is_pair)
                for sight in sorted(cover, key=lambda sight: sight.term)
            ],
            is_counted=False,
            sums=[[1 << bit] * len(cover) for bit in range(32)],
        )
        for cover in sorted(found, key=lambda cover: (len(cover), sum(s.products for s in cover)))
    ]


def _is_constant(graph: FlowGraph) -> NDArray[np.bool_]:
    """For each node, and last for `NONE`."""
    return np.append(graph.nodes.operation == OPERATIONS.index("constant"), True)


def _operands(probes: Probes, shares: int) -> Iterator[tuple[int, ...]]:
    """In a masked AND, each share of one operand meets all shares of the other in turn."""
    graph = probes.graph
    is_probed = np.zeros(len(graph.nodes.operation), bool)
    is_probed[graph.terms.word[probes.terms]] = True
    products = graph.where("and")
    factors = graph.nodes.operands[products[is_probed[products]], :2]
    factors = factors[~_is_constant(graph)[factors].any(axis=1)]
    partners: dict[int, dict[int, None]] = {}
    known: set[frozenset[int]] = set()
    for a, b in factors[: MOST_SHARINGS * shares**2].tolist():
        for word, partner in (a, b), (b, a):
            (met := partners.setdefault(word, {}))[partner] = None
            if len(met) == shares and len(known) < MOST_SHARINGS:
                if frozenset(met) not in known:
                    known.add(frozenset(met))
                    yield tuple(met)
                met.clear()


def _sights(probes: Probes, sharing: tuple[int, ...]) -> dict[tuple[int, ...], Sight]:
    """The best term for each share, and for each pair of shares."""
    graph, is_constant = probes.graph, _is_constant(probes.graph)
    own = np.full(len(is_constant), NONE, np.int16)
    own[list(sharing)] = range(len(sharing))
    carried, products = own.copy(), graph.where("and")
    of_factors = own[graph.nodes.operands[products, :2]].max(axis=1, initial=NONE)
    carried[products] = np.maximum(own[products], of_factors)

    words, others = graph.terms.word[probes.terms], graph.terms.other[probes.terms]
    is_pair = (carried[words] != NONE) & (carried[others] != NONE)
    is_pair &= carried[words] != carried[others]
    is_single = (own[words] != NONE) & is_constant[others]
    chosen = np.flatnonzero(is_pair | is_single)
    words, is_pair = words[chosen], is_pair[chosen]
    others = np.where(is_pair, others[chosen], words)
    anded = (own[words] == NONE).astype(int) + (own[others] == NONE)
    low, high = np.sort([carried[words], carried[others]], axis=0).astype(int)
    ranked = np.argsort(anded, kind="stable")
    _, firsts = np.unique((low * len(sharing) + high)[ranked], return_index=True)
    return {
        tuple(sorted({int(low[best]), int(high[best])})): Sight(
            int(anded[best]), int(probes.terms[chosen[best]]), bool(is_pair[best])
        )
        for best in ranked[firsts]
    }


def _fewest(sights: dict[tuple[int, ...], Sight], shares: int) -> list[Sight] | None:
    """Sights that have each share exactly once, so that their XOR is the secret."""
    if all(len(key) == 1 for key in sights):
        return list(sights.values()) if len(sights) == shares else None
    from scipy.optimize import LinearConstraint, milp  # it takes a third of a second to import

    has_share = np.zeros((shares, len(sights)))
    for column, key in enumerate(sights):
        has_share[list(key), column] = 1
    costs = [2 * shares + sight.products for sight in sights.values()]
    # This follows from the rest, but at an odd share count the solver would take long to see it.
    enough = LinearConstraint(np.ones(len(sights)), lb=(shares + 1) // 2)
    solved = milp(
        costs,
        constraints=[LinearConstraint(has_share, 1, 1), enough],
        integrality=np.ones(len(sights)),
        # Presolving thousands of pairs takes several times as long as solving them.
        options={"time_limit": SOLVER_SECONDS, "mip_rel_gap": 0, "presolve": False},
    )
    if solved.x is None:
        return None
    return [sight for sight, taken in zip(sights.values(), solved.x, strict=True) if taken > 0.5]
