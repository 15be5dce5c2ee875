"""The flow graph of a run, as arrays. docs/flow-graph.md says what they hold."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute
from masklab.bench.emulated_board import located_faults
from masklab.bench.emulator import EmulatedBench
from masklab.bench.sharing import ShareByte
from masklab.ciphers.base import Bytes
from masklab.errors import InputError, size_text
from masklab.stats.inputs import Integers

OPERATIONS, COMPONENTS = _native.OPERATIONS, _native.COMPONENTS
#: In place of an index.
NONE = -1
#: A little more memory than masked code has been seen to take: for each cycle up to the region's
#: end, whose words may all matter, and for each cycle whose terms are kept.
BYTES_FOR_WORDS, BYTES_FOR_TERMS, BYTES_FOR_A_FURTHER_COMPONENT = 30, 200, 30
#: A run is followed until it has had all the cycles that are wanted, and it never has this one.
NEVER = np.uint32(2**32 - 1)
REMEDY = "Choose a shorter or earlier region, or fewer shares."

Indices = NDArray[np.int32]
Addresses = NDArray[np.uint32]


class Nodes(NamedTuple):
    """The words that depend on an input or a random word, and the constants that they meet."""

    #: An index into `OPERATIONS`.
    operation: NDArray[np.uint8]
    parameter: NDArray[np.uint32]
    #: Nodes x 4. Operands come before their node.
    operands: Indices
    #: Of the instruction that computed it.
    address: Addresses


class Terms(NamedTuple):
    """Each is the Hamming weight of the node `word`, or of its XOR with `other`."""

    #: An index into the graph's cycles.
    cycle: Indices
    #: An index into `COMPONENTS`.
    component: NDArray[np.uint8]
    #: The register that is overwritten, if that is what leaks.
    register: NDArray[np.int8]
    word: Indices
    other: Indices
    #: The address of the instruction that left `other` there, or 0.
    earlier: Addresses


class Cycles(NamedTuple):
    #: Counted from the start of the region.
    number: NDArray[np.uint32]
    address: Addresses
    #: The innermost call that has not returned.
    frame: Indices
    #: Cycles x components: the sum of the terms that are the same in every run.
    public_weights: NDArray[np.uint8]


class Frames(NamedTuple):
    #: The address of the instruction that made the call, and the frame that it ran in.
    call: Addresses
    caller: Indices


class Assumptions(NamedTuple):
    """The nodes that steered the run. The graph holds for inputs that give them these values."""

    node: Indices
    value: NDArray[np.uint32]
    address: Addresses


class Table(NamedTuple):
    """Memory as it was when a secret address read it: a node for each word."""

    first_address: int
    cells: Indices


class Evaluation(NamedTuple):
    """Each array has a row for each run."""

    #: Whether the run takes the graph's path. If not, its other rows mean nothing.
    holds: NDArray[np.bool_]
    term_weights: NDArray[np.uint8]
    #: Of the nodes that were asked for.
    values: NDArray[np.uint32]


@dataclass(frozen=True)
class FlowGraph:
    nodes: Nodes
    terms: Terms
    cycles: Cycles
    frames: Frames
    assumptions: Assumptions
    #: What the parameter of a "lookup" and of a "function" refers to.
    tables: list[Table]
    functions: list[str]
    #: For each byte of each share of an input: the node that holds it.
    shares: dict[ShareByte, int]
    _compiled: _native.Graph = field(repr=False)
    #: In place of `shares`, if asked for: the nodes of the words of the output.
    outputs: tuple[int, ...] = ()

    def callers(self, cycle: int) -> list[int]:
        """The addresses of the calls that led to the cycle with this index, the innermost first."""
        calls, frame = [], self.cycles.frame[cycle]
        while frame != NONE:
            calls.append(int(self.frames.call[frame]))
            frame = self.frames.caller[frame]
        return calls

    def where(self, *operations: str) -> NDArray[np.intp]:
        """The nodes with one of these operations."""
        return np.flatnonzero(
            np.isin(self.nodes.operation, list(map(OPERATIONS.index, operations)))
        )

    def descendants(self, nodes: Iterable[int]) -> NDArray[np.bool_]:
        """For each node, whether it is one of these or is computed from one."""
        return self._compiled.descendants(np.fromiter(nodes, np.uint32))

    def sharings(self) -> list[tuple[int, ...]]:
        """For each word of input that is not random, the node of each of its shares."""
        of_bytes: dict[tuple[str, int], dict[int, int]] = {}
        for byte, node in self.shares.items():
            if byte.role != "random":
                of_bytes.setdefault((byte.role, byte.offset), {})[byte.share] = node
        words = (tuple(nodes[share] for share in sorted(nodes)) for nodes in of_bytes.values())
        return list(dict.fromkeys(words))

    def values(
        self, inputs: Bytes, indices: Iterable[int], nodes: Iterable[int], redraws: bool = False
    ) -> tuple[NDArray[np.bool_], NDArray[np.uint32]]:
        """Like `evaluate`, but it computes only what these nodes and the path need."""
        part = self._compiled.part(np.fromiter(nodes, np.uint32))
        holds, _, values = part.evaluate(
            np.ascontiguousarray(inputs),
            np.fromiter(indices, np.uint64),
            np.array(part.watched(), np.uint32),
            redraws,
        )
        return holds, values.reshape(len(holds), -1)

    def unmasked(self, nodes: Integers, is_mask: list[bool]) -> tuple["FlowGraph", Indices]:
        """What these nodes need when the random words and those bytes of input are zero, and the
        nodes' numbers there. It has no terms, and follows this graph's path whatever the input."""
        part = self._compiled.unmasked(nodes.astype(np.uint32), is_mask)
        return as_arrays(part, ()), np.array(part.watched(), np.int32)

    def evaluate(
        self,
        inputs: Bytes,
        indices: Iterable[int],
        nodes: Iterable[int] = (),
        redraws: bool = False,
    ) -> Evaluation:
        """Each run has a row of `inputs`, and the random words of the trace with its index.

        With `redraws`, words that alone would lead a run off the path are drawn again.
        """
        wanted = np.fromiter(nodes, np.uint32)
        holds, weights, values = self._compiled.evaluate(
            np.ascontiguousarray(inputs), np.fromiter(indices, np.uint64), wanted, redraws
        )
        return Evaluation(
            holds,
            weights.reshape(len(holds), len(self.terms.word)),
            values.reshape(len(holds), len(wanted)),
        )


def export(
    bench: EmulatedBench,
    row: Bytes,
    index: int,
    cycles: Iterable[int] | None = None,
    follows_data: bool = True,
    with_outputs: bool = False,
) -> FlowGraph:
    """The graph of the bench's region, for one row of input and the trace with this index.

    `cycles` are those to keep; by default all. Without `follows_data` everything counts as public,
    so the graph has no nodes and tells only what ran. `with_outputs` follows the run to its end.
    """
    wanted = None if cycles is None else np.unique(np.fromiter(cycles, np.uint32))
    kept = bench.samples if wanted is None else len(wanted)
    unneeded = 0 if wanted is None else max(bench.samples - int(wanted.max(initial=0)) - 1, 0)
    run = max(bench.cycles_to_end - unneeded, 1)
    if with_outputs:
        run = bench.region_map.cycles(bench.region_map.regions["all"])
        wanted = None if wanted is None else np.append(wanted, NEVER)
    task = f"The flow graph of {run:,} cycles"
    if follows_data:
        weighed = bench.options.weighed_components()[_native.BASIC_COMPONENTS :].sum()
        per_cycle = BYTES_FOR_TERMS + BYTES_FOR_A_FURTHER_COMPONENT * int(weighed)
        needed = BYTES_FOR_WORDS * run + per_cycle * kept
        compute.require_memory(needed, task, REMEDY)
    address, places = bench.entry.share_bytes() if follows_data and not with_outputs else (0, {})
    watch = bench.entry.output_words() if with_outputs else (address, list(places.values()))
    with located_faults(bench.elf):
        graph = bench.batch.graph(
            row.tobytes(),
            index=index,
            cycles=wanted,
            follows_data=follows_data,
            watch=watch if watch[1] else None,
            # Its arrays are copied once, on their way here.
            most_bytes=compute.MEMORY_LIMIT // 2,
        )
    if graph is None:
        raise InputError(f"{task} needs over {size_text(compute.MEMORY_LIMIT)}. {REMEDY}")
    if not follows_data:
        return _outline(graph)
    return replace(as_arrays(graph, places), outputs=tuple(graph.watched() if with_outputs else ()))


def _outline(graph: _native.Graph) -> FlowGraph:
    """Only what ran. The weights and the native graph would take five times the memory."""
    empty = as_arrays(graph.part(np.empty(0, np.uint32)), ())
    cycles = graph.cycles()
    cycles["public_weights"] = empty.cycles.public_weights
    return replace(empty, cycles=Cycles(**cycles), frames=Frames(**graph.frames()))


def as_arrays(graph: _native.Graph, watched: Iterable[ShareByte]) -> FlowGraph:
    nodes, kept_cycles = graph.nodes(), graph.cycles()
    nodes["operands"] = nodes["operands"].reshape(-1, 4)
    kept_cycles["public_weights"] = kept_cycles["public_weights"].reshape(-1, len(COMPONENTS))
    return FlowGraph(
        Nodes(**nodes),
        Terms(**graph.terms()),
        Cycles(**kept_cycles),
        Frames(**graph.frames()),
        Assumptions(**graph.assumptions()),
        list(map(Table._make, graph.tables())),
        graph.functions(),
        dict(zip(watched, graph.watched(), strict=False)),
        graph,
    )
