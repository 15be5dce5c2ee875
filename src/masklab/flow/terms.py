"""What each part of the core leaks in chosen cycles, for many runs, from their flow graphs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.ciphers.base import Bytes
from masklab.flow.graph import COMPONENTS, FlowGraph, export
from masklab.flow.replay import Replay

#: The components, and once more "register": for the second one that a cycle may write.
PARTS = [*COMPONENTS, "register"]
#: Runs that take paths of their own need a graph each. This bounds the cycles of all those graphs,
#: of which each costs at least as much as so many cycles.
MOST_CYCLES, LEAST_CYCLES = 10**8, 20_000
#: The weights of terms that are in memory at once.
CHUNK_BYTES = 1 << 26


class PartWeights(NamedTuple):
    #: Runs x cycles x `PARTS`, in bits.
    weights: NDArray[np.uint8]
    #: The runs before this one have them. The others took too many paths of their own.
    runs: int


def parts_of_terms(graph: FlowGraph) -> NDArray[np.intp]:
    """For each term, its index into `PARTS`."""
    terms, parts = graph.terms, graph.terms.component.astype(np.intp)
    writes = np.flatnonzero(terms.register >= 0)
    parts[writes[1:][np.diff(terms.cycle[writes]) == 0]] = len(PARTS) - 1
    return parts


def _summed(graph: FlowGraph, term_weights: NDArray[np.uint8], cycles: int) -> NDArray[np.uint8]:
    """A run that ends early leaves the later cycles at 0, as a trace does."""
    weights = np.zeros((len(term_weights), cycles, len(PARTS)), np.uint8)
    public = graph.cycles.public_weights
    weights[:, : len(public), : len(COMPONENTS)] = public
    places, left = (
        graph.terms.cycle * len(PARTS) + parts_of_terms(graph),
        np.arange(len(graph.terms.word)),
    )
    while len(left):  # a cycle may have several terms of one part, and each turn adds one of each
        firsts = np.unique(places[left], return_index=True)[1]
        weights.reshape(len(weights), -1)[:, places[left[firsts]]] += term_weights[:, left[firsts]]
        left = np.delete(left, firsts)
    return weights


def part_weights(replay: Replay, inputs: Bytes, cycles: NDArray[np.intp]) -> PartWeights:
    """For the replay's first runs, which have these rows of input. `cycles` rise."""
    weights = np.zeros((len(inputs), len(cycles), len(PARTS)), np.uint8)
    waiting, lonely_paths = np.arange(len(inputs)), 0
    for _ in range(max(MOST_CYCLES // max(replay.cycles_to_end, LEAST_CYCLES), 1)):
        if not len(waiting):
            break
        graph = export(replay.bench, inputs[waiting[0]], int(waiting[0]), cycles)
        # Where most paths are a single run's, trying each on all other runs would be in vain.
        tried = waiting[:1] if lonely_paths > 8 else waiting
        step, done = max(CHUNK_BYTES // max(len(graph.terms.word), 1), 16), []
        for rows in np.split(tried, range(step, len(tried), step)):
            holds, term_weights, _ = graph.evaluate(inputs[rows], rows)
            if holds.any():
                weights[rows[holds]] = _summed(graph, term_weights[holds], len(cycles))
                done += rows[holds].tolist()
        lonely_paths += len(done) == 1
        waiting = np.setdiff1d(waiting, done)
    return PartWeights(weights, int(waiting[0]) if len(waiting) else len(inputs))


def term_adder(graph: FlowGraph, replay: Replay, counts: NDArray[np.bool_] | bool = True) -> Any:
    """A sparse matrix of cycles x terms, which weighs the terms that count and adds them up."""
    from scipy import sparse

    terms = graph.terms
    weights = replay.options.weight_table()[terms.component, 0] * counts
    places, shape = (terms.cycle, np.arange(len(weights))), (len(graph.cycles.number), len(weights))
    return sparse.csr_array((weights, places), shape, np.float32)
