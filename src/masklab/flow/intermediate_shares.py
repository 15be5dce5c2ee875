"""Finds the Boolean shares of a user's intermediate in the flow graph, and the cycles that show
them.

A bit is known by its signature: its values in 64 runs. With all masks zero, one share is the
intermediate itself. The others are the bits whose signatures make up the difference to it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab import compute
from masklab.ciphers.base import Bytes, Transcript
from masklab.errors import InputError
from masklab.flow.graph import FlowGraph
from masklab.flow.replay import Replay
from masklab.flow.terms import term_adder

MOST_SHARES, SIGNATURE_RUNS, BITS = 4, 64, 32
#: The first so many words that hold a bit are tried. Three more shares are sought among so many
#: words around each.
TRIED_WORDS, NEIGHBOURS = 24, 700
CHUNK_BYTES = 1 << 26
Signatures = NDArray[np.uint64]


class Shown(NamedTuple):
    """One share of one column, in runs on random keys and texts."""

    weights: NDArray[np.float32]
    #: The cycles with a term that holds one of its bits; and runs x those, without noise.
    cycles: NDArray[np.intp]
    samples: NDArray[np.float32]


def _signatures(words: NDArray[np.uint32]) -> Signatures:
    """From runs x words to words x bits. A bit and its complement have the same."""
    found = np.zeros((words.shape[1], BITS), np.uint64)
    for run, changes in enumerate(words ^ words[0]):
        bits = np.unpackbits(
            changes.astype("<u4")[:, None].view(np.uint8), axis=1, bitorder="little"
        )
        found |= bits.astype(np.uint64) << np.uint64(run)
    return found


def _summing_to(
    wanted: np.uint64, signatures: Signatures, count: int, near: int
) -> list[int] | None:
    """The indices of `count` signatures with that XOR."""
    distinct, firsts = np.unique(signatures, return_index=True)
    distinct, firsts = distinct[distinct != 0], firsts[distinct != 0]
    if count == 1:
        return firsts[distinct == wanted].tolist() or None
    chosen = np.arange(len(distinct))[:, None]
    if count == 3:
        nearest = np.argsort(np.abs(firsts - near))[:NEIGHBOURS]
        chosen = nearest[np.column_stack(np.triu_indices(len(nearest), 1))]
    missing = wanted ^ np.bitwise_xor.reduce(distinct[chosen], axis=1)
    last = np.searchsorted(distinct, missing).clip(max=len(distinct) - 1)
    found = firsts[np.column_stack([chosen, last])[distinct[last] == missing]]
    return sorted(found[np.abs(found - near).sum(axis=1).argmin()].tolist()) if len(found) else None


class IntermediateShares:
    def __init__(
        self, replay: Replay, shares: int, intermediate: Callable[[Transcript], Bytes]
    ) -> None:
        """`intermediate` gives runs x columns. The replay has random keys and texts."""
        roles = replay.bench.entry.input_bytes()
        if (
            roles is None
            or not replay.options.resolved_target.has_boolean_shares
            or shares > MOST_SHARES
        ):
            raise InputError(
                f"The flow graph shows 2 to {MOST_SHARES} Boolean shares of a function that is "
                "called. For other firmware use --order 2, which tries all pairs."
            )
        self._replay, self._count = replay, shares
        self._graph = graph = replay.graph()
        nodes = np.arange(len(graph.nodes.operation))
        compute.require_memory(
            1400 * len(nodes), "The search for shares", "Capture a shorter region."
        )
        runs, _ = replay.runs(0, SIGNATURE_RUNS)
        rows = replay.inputs(0, runs)
        self._masked = _signatures(self._on_the_path(graph, rows, nodes))
        for place, role in enumerate(roles):
            for mask in role.masks:
                rows[:, place] ^= rows[:, mask]
        plain, renamed = graph.unmasked(nodes, [role.kind != "secret" for role in roles])
        self._plain = _signatures(plain.values(rows, range(len(rows)), renamed)[1])
        self._is_shown = np.isin(nodes, np.union1d(graph.terms.word, graph.terms.other))
        self._wanted = _signatures(intermediate(runs).astype(np.uint32))

    @staticmethod
    def _on_the_path(graph: FlowGraph, rows: Bytes, nodes: NDArray[np.intp]) -> NDArray[np.uint32]:
        holds, values = graph.values(rows, range(len(rows)), nodes, redraws=True)
        if not holds.all():
            raise InputError(
                "The firmware takes another path for other data, so its traces fit no one flow "
                "graph. `masklab tvla` names the branch. Capture a region before it."
            )
        return values

    def _of_bit(self, wanted: np.uint64) -> tuple[list[int], int] | None:
        """The nodes of its shares, and the place in them that it has."""
        masked = self._masked
        is_first = (self._plain == wanted) & (masked != wanted) & self._is_shown[:, None]
        for node, place in np.argwhere(is_first)[:TRIED_WORDS].tolist():
            candidates = masked[:, place] * self._is_shown
            if others := _summing_to(
                wanted ^ masked[node, place], candidates, self._count - 1, node
            ):
                return [node, *others], place
        return None

    def _of_column(self, column: int) -> list[tuple[list[int], int]]:
        found: list[tuple[list[int], int]] = []
        for wanted in filter(None, self._wanted[column]):
            # The bits of one intermediate mostly lie in the same words.
            for nodes, _ in found:
                (places,) = np.nonzero(np.bitwise_xor.reduce(self._masked[nodes]) == wanted)
                if len(places):
                    found.append((nodes, int(places[0])))
                    break
            else:
                found += filter(None, [self._of_bit(wanted)])
        return found

    def shown(self, count: int) -> dict[int, list[Shown]]:
        """For each column whose shares were found, each of them in so many runs."""
        graph = self._graph
        columns = {c: bits for c in range(len(self._wanted)) if (bits := self._of_column(c))}
        cycles = {}
        for column, bits in columns.items():
            for share in range(self._count):
                own = [self._masked[nodes[share], place] for nodes, place in bits]
                has_bit = np.append(np.isin(self._masked, own).any(axis=1), False)
                terms = has_bit[graph.terms.word] | has_bit[graph.terms.other]
                cycles[column, share] = np.unique(graph.terms.cycle[terms])
        if not columns:
            return {}
        kept = np.unique(np.concatenate(list(cycles.values())))
        watched = np.unique(
            [node for bits in columns.values() for nodes, _ in bits for node in nodes]
        )
        samples, values = self._simulated(count, kept, watched)

        def weights(column: int, share: int) -> NDArray[np.float32]:
            bits = (
                values[:, np.searchsorted(watched, nodes[share])] >> place & 1
                for nodes, place in columns[column]
            )
            return np.sum(list(bits), axis=0, dtype=np.float32)

        return {
            column: [
                Shown(
                    weights(column, share),
                    graph.cycles.number[at].astype(np.intp),
                    samples[:, np.searchsorted(kept, at)],
                )
                for share in range(self._count)
                for at in [cycles[column, share]]
            ]
            for column in columns
        }

    def _simulated(
        self, count: int, cycles: NDArray[np.int32], nodes: NDArray[np.intp]
    ) -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
        """Runs x cycles, and runs x nodes."""
        graph, replay, samples, values = self._graph, self._replay, [], []
        adder = term_adder(graph, replay)[cycles]
        step = max(CHUNK_BYTES // len(graph.terms.word), SIGNATURE_RUNS)
        for start in range(0, count, step):
            runs, _ = replay.runs(start, min(start + step, count))
            indices = range(start, start + len(runs.keys))
            holds, weights, found = graph.evaluate(replay.inputs(start, runs), indices, nodes, True)
            samples.append((adder @ weights[holds].T).T)
            values.append(found[holds])
        return np.vstack(samples), np.vstack(values)
