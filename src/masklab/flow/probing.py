"""The terms of a flow graph as probes, and the native proof and search on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute
from masklab.flow.graph import FlowGraph
from masklab.flow.replay import Replay
from masklab.flow.secrecy import Secrecy
from masklab.targets import Access
from masklab.toolchain.listing import Listing

WHOLE_WORD = 2**32 - 1


class Seen(NamedTuple):
    """One probe."""

    #: The terms that show it. They are alike, and the first stands for all.
    terms: Sequence[int]
    bits: int = WHOLE_WORD
    #: Whether it is known to show the XOR of two shares of one word.
    joins_shares: bool = False


class Suspect(NamedTuple):
    """Probes that together may depend on a secret."""

    probes: list[Seen]
    #: Whether counting has shown that they do, on the graph's path.
    is_counted: bool
    #: XORs of their bits in which it is likely to show, each as a mask for each probe.
    sums: list[list[int]]


class Proof(NamedTuple):
    multiplications: int
    refreshes: int
    #: What stands in its way: a "probe" and its term, or "operand" or "composition" and a node.
    obstacle: tuple[str, int] | None


class Search(NamedTuple):
    #: No set of this many probes depends on a secret.
    secure_order: int
    #: These are sets of one probe more.
    suspects: list[Suspect]
    #: The graph was too large to be searched whole.
    is_cut: bool


def knows_its_inputs(replay: Replay) -> bool:
    """A serial image gets them as text, in which secrets and masks cannot be told apart."""
    return replay.bench.entry.input_bytes() is not None


class Probes:
    """Each term of a component that the replay's leakage model weighs."""

    def __init__(self, replay: Replay, graph: FlowGraph) -> None:
        self.replay, self.graph = replay, graph
        is_weighed = replay.options.weighed_components()
        self.secrecy, is_probed = Secrecy(replay, graph), is_weighed[graph.terms.component]
        if replay.options.resolved_target.has_public_inputs:  # the attacker has those anyway
            is_probed &= self.secrecy.of_terms(~self.secrecy.is_known)
        self.terms = np.flatnonzero(is_probed).astype(np.int32)
        words = np.column_stack([graph.terms.word[self.terms], graph.terms.other[self.terms]])
        inputs = replay.bench.entry.input_bytes()
        assert inputs is not None
        self._native = _native.Verifier(graph._compiled, inputs, words)

    def steering(self) -> NDArray[np.intp]:
        """The graph's assumptions, but for our harness's check that the RNG is not stuck.

        That check spends words which nothing else uses, and fails once in 2^64 runs.
        """
        addresses, listing = self.graph.assumptions.address, Listing(self.replay.elf)
        is_ours = self.replay.options.resolved_target.access is Access.HARNESS
        checks = [
            place.address
            for place in map(listing.place, np.unique(addresses).tolist())
            if is_ours
            and place.file == "board/rng.c"
            and str(place.symbol).startswith("rng_check+")
        ]
        return np.flatnonzero(~np.isin(addresses, checks))

    def prove(self, sharings: Sequence[Sequence[int]]) -> Proof:
        """That no d - 1 probes depend on a secret. Each of the sharings has d nodes."""
        multiplications, refreshes, obstacle = self._native.prove(sharings)
        if obstacle and obstacle[0] == "probe":
            obstacle = "probe", int(self.terms[obstacle[1]])
        return Proof(multiplications, refreshes, obstacle)

    def search(self, order: int, per_bit: bool, seconds: float, with_leak: float) -> Search:
        """Once it has a leak, it goes on for more only until `with_leak` seconds have passed."""
        found = self._native.search(order, per_bit, seconds, with_leak, compute.threads())
        suspects = [
            Suspect(
                [Seen(self.terms[alike].tolist(), bits) for alike, bits in probes], counted, sums
            )
            for probes, counted, sums in found[1]
        ]
        return Search(found[0], suspects, found[2])
