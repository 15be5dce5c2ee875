"""What each word of a flow graph depends on: secrets and their shares, public values, or masks."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from masklab.bench.sharing import Source
from masklab.flow.graph import NONE, OPERATIONS, FlowGraph
from masklab.flow.replay import Replay

#: One for each node, and a last one for `NONE`.
Marks = NDArray[np.bool_]
#: Of random inputs, and as many of the capture's own, by which a word is held against the output.
COMPARED_RUNS = 512


class Secrecy:
    def __init__(self, replay: Replay, graph: FlowGraph) -> None:
        self._replay, self._graph, self._sources = replay, graph, replay.bench.entry.sources()

    def _from(self, nodes: Iterable[int]) -> Marks:
        return np.append(self._graph.descendants(nodes), False)

    @cached_property
    def _inputs(self) -> dict[Source, list[int]]:
        """A word of input belongs to the source of each of its bytes."""
        nodes, found = self._graph.nodes, dict[Source, list[int]]()
        for node in self._graph.where("input", "input_byte").tolist():
            start, size = (
                int(nodes.parameter[node]),
                4 if OPERATIONS[nodes.operation[node]] == "input" else 1,
            )
            for source in (
                self._sources[start : start + size] if self._sources else [Source("secret")]
            ):
                found.setdefault(source, []).append(node)
        return found

    def _inputs_of(self, kind: str) -> list[int]:
        return [node for each, nodes in self._inputs.items() if each.kind == kind for node in nodes]

    @cached_property
    def _secrets(self) -> list[int]:
        # Shares that the firmware makes are, but for one, random words.
        made = () if self._sources else self._graph.shares.items()
        shares = [node for byte, node in made if byte.role != "random"]
        return np.setdiff1d(
            self._inputs_of("secret") + shares, self._graph.where("constant")
        ).tolist()

    @cached_property
    def has_secret(self) -> Marks:
        """Also by a single share."""
        return self._from(self._secrets)

    @cached_property
    def has_public(self) -> Marks:
        return self._from(self._inputs_of("public"))

    @cached_property
    def _has_mask(self) -> Marks:
        return self._from([*self._inputs_of("mask"), *self._graph.where("random")])

    @cached_property
    def is_known(self) -> Marks:
        """It follows from constants and public inputs, and from the graph's outputs if public."""
        known = ~(self.has_secret | self._has_mask)
        if not (outputs := self._output_nodes(known)):
            return known
        known[outputs], nodes = True, self._graph.nodes
        is_computed = nodes.operation != OPERATIONS.index("lookup")
        for node in np.flatnonzero(self._graph.descendants(outputs) & is_computed).tolist():
            known[node] |= known[nodes.operands[node]].all()
        return known

    def _output_nodes(self, known: Marks) -> list[int]:
        """The output's words, and those that they were put together from.

        Agreeing with the output in trial runs is not enough: so does one part of a comparison.
        """
        public = self._replay.options.resolved_target.public_bytes("ciphertext")
        if not (public and self._graph.outputs):
            return []
        nodes, found, waiting = self._graph.nodes, set[int](), set(self._graph.outputs)
        inputs, outputs = self._trial_runs()
        while waiting := {node for node in waiting - found if not known[node]}:
            tried = np.array(sorted(waiting))
            operands = nodes.operands[tried]
            asked = np.setdiff1d([*tried, *operands.ravel()], [NONE])
            holds, values = self._graph.values(inputs, range(len(inputs)), asked, redraws=True)
            if holds.sum() < COMPARED_RUNS:
                break
            values = values[holds]
            of_output = _signatures(np.unpackbits(outputs[holds][:, public], axis=1))
            varying = dict(
                zip(asked.tolist(), np.bitwise_or.reduce(values ^ values[0]).tolist(), strict=True)
            )
            waiting = set()
            for node, its_operands in zip(tried.tolist(), operands.tolist(), strict=True):
                word = np.ascontiguousarray(values[:, [np.searchsorted(asked, node)]])
                if (
                    not varying[node]
                    or _signatures(np.unpackbits(word.view(np.uint8), axis=1)) - of_output
                ):
                    continue
                found.add(node)
                unknown = [each for each in its_operands if not known[each]]
                if len(unknown) == 1 or (
                    len(unknown) == 2 and not varying[unknown[0]] & varying[unknown[1]]
                ):
                    waiting.update(unknown)
        return sorted(found)

    def _trial_runs(self) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Rows of input, and their outputs."""
        replay, inputs, outputs = self._replay, [], []
        for start, changes in (0, {}), (COMPARED_RUNS, {"plan": "random", "vary": "both"}):
            runs, _ = replay.runs(start, start + COMPARED_RUNS, **changes)
            replay.bench.entry.run(replay.bench.batch, start, runs)
            inputs.append(replay.inputs(start, runs))
            outputs.append(runs.ciphertext)
        return np.vstack(inputs), np.vstack(outputs)

    def of_terms(self, marks: Marks) -> NDArray[np.bool_]:
        """For each term, whether one of its two words is marked."""
        return marks[self._graph.terms.word] | marks[self._graph.terms.other]

    def shares_seen(self, terms: NDArray[np.int32]) -> Iterator[tuple[NDArray[np.intp], int]]:
        """For each secret argument: of how many of its shares each term may tell, and their
        count."""
        secret = [source for source in self._inputs if source.kind == "secret"]
        for argument, shares in {(source.argument, source.shares) for source in secret}:
            seen = np.zeros(len(terms), np.intp)
            for source in (each for each in secret if each.argument == argument):
                seen += self.of_terms(self._from(self._inputs[source]))[terms]
            yield seen, shares

    def steering(self, marks: Marks) -> set[int]:
        """The instructions whose path or address a marked word decides."""
        graph, lookups = self._graph, self._graph.where("lookup")
        indexed = lookups[marks[graph.nodes.operands[lookups]].any(axis=1)]
        decided = graph.assumptions.address[marks[graph.assumptions.node]]
        return {*np.unique(decided).tolist(), *np.unique(graph.nodes.address[indexed]).tolist()}


def _signatures(bits: NDArray[np.uint8]) -> set[bytes]:
    """Of the columns that vary. A bit and its complement have the same."""
    changes = bits ^ bits[0]
    return set(map(bytes, np.packbits(changes[:, changes.any(axis=0)].T, axis=1)))
