"""Tries the proof by structure, then covers of all shares, then the search, until one decides."""

import time
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from masklab.assess.results import LEAK
from masklab.errors import InputError
from masklab.flow.probing import Probes, Proof, Search, Suspect, knows_its_inputs
from masklab.flow.replay import Replay
from masklab.flow.secrecy import Secrecy
from masklab.flow.simulation import fresh_replay
from masklab.flow.waived import Waived
from masklab.options import CaptureOptions
from masklab.toolchain.listing import Place
from masklab.verification.cover import covers
from masklab.verification.results import (
    COUNTING,
    RUNNING,
    SEARCH,
    SECURE,
    STRUCTURE,
    UNKNOWN,
    Probe,
    VerifyRequest,
    VerifyResult,
)
from masklab.verification.running import Runs
from masklab.verification.witnesses import Witnesses

#: Of a longer region this much is looked at first: a leak there saves the graph of the rest.
FIRST_CYCLES = 1_200_000
#: With a leak in hand, the search goes on for a smaller one or more lines for this part of the
#: time, and only in a graph of so few nodes.
TIME_AFTER_LEAK, NODES_AFTER_LEAK = 1 / 20, 100_000
#: So many sets that counting could not decide are run, the earliest of each kind.
MOST_RUN_SUSPECTS = 400
ENCODED_INPUTS = (
    "A SimpleSerial image gets its shares as text, in which masks cannot be told from secrets. "
    'Keep the ELF, and name the masked function in the target file with call = "...".'
)
EXCUSED = (
    "The leaks that were found are waived or are the public output, and no proof passes over them. "
    "Verify a region without them, as with --without."
)


@dataclass
class Evidence:
    order_at_least: int = 0
    proved_by: str | None = None
    #: The fewest probes that are known to depend on a secret, though they be more than were asked.
    witness: list[Probe] = field(default_factory=list)
    confirmed_by: str | None = None
    findings: list[Probe] = field(default_factory=list)
    meeting: Probe | None = None
    #: What stood in the way of a verdict.
    obstacles: list[str] = field(default_factory=list)
    terms: int = 0
    gadgets: int = 0

    def breaks(self, order: int) -> bool:
        return 0 < len(self.witness) <= order


def verify(request: VerifyRequest) -> VerifyResult:
    # The seed picks only the path that is followed, and the masks of the runs that confirm a leak.
    replay = fresh_replay(CaptureOptions.within(request, traces=1, seed=0))
    start, order = time.monotonic(), request.probes
    found = _evidence(replay, request, start + request.seconds)
    is_leak = found.breaks(order)
    assert not found.breaks(found.order_at_least), "a proof and a witness contradict each other"
    verdict = LEAK if is_leak else SECURE if found.order_at_least >= order else UNKNOWN
    return VerifyResult(
        name=request.label,
        options=request,
        verdict=verdict,
        order_at_least=found.order_at_least,
        proved_by=found.proved_by,
        order_at_most=len(found.witness) - 1 if found.witness else None,
        witness=found.witness if is_leak else None,
        confirmed_by=found.confirmed_by if is_leak else None,
        findings=found.findings if is_leak else [],
        reason=" ".join(found.obstacles) if verdict == UNKNOWN else None,
        terms=found.terms,
        gadgets=found.gadgets,
        seconds=round(time.monotonic() - start, 3),
        _meeting=found.meeting,
    )


def _evidence(replay: Replay, request: VerifyRequest, deadline: float) -> Evidence:
    if not knows_its_inputs(replay):
        return Evidence(obstacles=[ENCODED_INPUTS])
    found = Evidence()
    try:
        if replay.cycles > FIRST_CYCLES:
            Examination(Probes(replay, replay.graph(range(FIRST_CYCLES))), request, found).cover()
            if found.breaks(request.probes):
                return found
        graph = replay.graph()
    except InputError as too_large:
        found.obstacles.append(str(too_large))
        return found
    Examination(Probes(replay, graph), request, found).decide(deadline)
    return found


class Examination:
    """Adds what one graph shows to the evidence."""

    def __init__(self, probes: Probes, request: VerifyRequest, found: Evidence) -> None:
        self._probes, self._graph, self._request, self._found = probes, probes.graph, request, found
        self._runs, self._witnesses = Runs(probes), Witnesses(probes, request.probe == "bit")
        self._steering, self._target = probes.steering(), request.resolved_target
        found.terms = len(probes.terms)

    def decide(self, deadline: float) -> None:
        found, order = self._found, self._request.probes
        if len(self._steering):
            self._follow_branches()
        elif not found.terms or not self._sees_an_input():
            found.obstacles.append(
                "No probe depends on the key or the input, so a proof would say nothing. Check "
                "the region, and that each argument is taken as a pointer."
            )
            return
        elif self._target.has_boolean_shares:
            self._prove()
            if self._target.has_public_inputs and not found.order_at_least:
                self._prove_share_wise()
        else:
            self._prove_share_wise()
        if not self._target.has_boolean_shares:
            self._try_single_terms(deadline)
            return
        if not found.witness:
            self.cover()
        if found.order_at_least >= order:
            return
        seconds, after_leak = deadline - time.monotonic(), TIME_AFTER_LEAK * self._request.seconds
        if found.breaks(order):
            if len(self._graph.nodes.operation) > NODES_AFTER_LEAK:
                return
            order, seconds = max(len(found.witness) - 1, 1), min(seconds, after_leak)
        if found.order_at_least < order:
            per_bit = self._request.probe == "bit"
            self._weigh(self._probes.search(order, per_bit, seconds, after_leak))

    def _sees_an_input(self) -> bool:
        graph, terms = self._graph, self._probes.terms
        has_input = graph.descendants(graph.where("input", "input_byte"))
        return bool(has_input[graph.terms.word[terms]].any())

    def _place(self, address: int) -> Place:
        return self._witnesses.places.place(int(address))

    def _follow_branches(self) -> None:
        found, first = self._found, self._graph.assumptions.address[self._steering[0]]
        found.obstacles.append(
            f"The path or an address depends on data at {self._place(first)}, and a proof follows "
            "only one path. Make that code constant-time, or verify a function without it."
        )
        secret, addresses = self._runs.secret_branches(), self._graph.assumptions.address
        for waiver in self._target.waivers:
            secret = secret[~Waived(self._probes.replay.elf, waiver).has(addresses[secret])]
        branches = filter(None, map(self._witnesses.branch, secret.tolist()))
        if lines := list({probe.where: probe for probe in branches}.values()):
            found.witness, found.confirmed_by, found.findings = lines[:1], RUNNING, lines

    def _prove(self) -> None:
        found, shares = self._found, self._request.shares
        sharings = [nodes for nodes in self._graph.sharings() if len(nodes) == shares > 1]
        if not sharings:
            return
        proof = self._probes.prove(sharings)
        found.gadgets = proof.multiplications + proof.refreshes
        if proof.obstacle:
            found.obstacles.append(self._explained(proof))
        else:
            found.order_at_least, found.proved_by = shares - 1, STRUCTURE

    def _prove_share_wise(self) -> None:
        """For any sharing: probes that together reach too few shares of each argument see
        nothing."""
        terms, orders = self._probes.terms, []
        for seen, shares in self._probes.secrecy.shares_seen(terms):
            if seen.any():
                orders.append(((shares - 1) // int(seen.max()), int(terms[seen.argmax()])))
        order, term = min(orders, default=(0, int(terms[0])))
        if order:
            self._found.order_at_least, self._found.proved_by = order, STRUCTURE
        if self._target.has_boolean_shares:
            return
        self._found.obstacles.append(
            "Where shares are not Boolean, only code that keeps them apart is proved, and "
            f"{self._witnesses.probe(term).where} may not. Running single probes showed no leak; "
            "use `masklab tvla` for more."
        )

    def _try_single_terms(self, deadline: float) -> None:
        if not (self._found.order_at_least or self._found.witness):
            probes, per_bit = self._probes, self._request.probe == "bit"
            terms = probes.terms[probes.secrecy.of_terms(probes.secrecy.has_secret)[probes.terms]]
            self._note(self._runs.single_leaks(terms, per_bit, deadline), RUNNING)

    @cached_property
    def _excused(self) -> NDArray[np.bool_]:
        """For each term, whether it is waived or is the public output."""
        graph, replay = self._graph, self._probes.replay
        is_excused = np.zeros(len(graph.terms.word), bool)
        for waiver in self._target.waivers:
            is_excused |= Waived(replay.elf, waiver).cycles(graph)[graph.terms.cycle]
        if self._target.public_bytes("ciphertext"):
            secrecy = Secrecy(replay, replay.graph(graph.cycles.number, with_outputs=True))
            is_excused |= ~secrecy.of_terms(~secrecy.is_known)
        return is_excused

    def _counting(self, leaks: list[Suspect]) -> list[Suspect]:
        """Without the probes that the target file excuses. No proof passes over those."""
        kept = []
        for leak in leaks:
            probes = [
                p._replace(terms=[t for t in p.terms if not self._excused[t]]) for p in leak.probes
            ]
            if all(probe.terms for probe in probes):
                kept.append(leak._replace(probes=probes))
        if leaks and not kept and EXCUSED not in self._found.obstacles:
            self._found.obstacles.insert(0, EXCUSED)
        return kept

    def _explained(self, proof: Proof) -> str:
        assert proof.obstacle
        kind, index = proof.obstacle
        if kind == "probe":
            probe = self._witnesses.probe(index)
            return (
                f"The term '{probe.cause}' at {probe.where} is no intermediate of an ISW gadget "
                "or of share-wise code."
            )
        place = self._place(self._graph.nodes.address[index])
        if kind == "operand":
            return (
                f"The word of {place} is multiplied, and is no share of a linear map of sharings."
            )
        return (
            f"Each gadget is sound, but the operands of the product at {place} may be related, "
            "directly or through other products."
        )

    def cover(self) -> None:
        if self._request.shares > 1:
            leaks = self._runs.confirmed(covers(self._probes, self._request.shares))
            self._note(leaks[:1], RUNNING)
            pairs = [seen for leak in leaks[:1] for seen in leak.probes if seen.joins_shares]
            if pairs:
                self._found.meeting = self._witnesses.probe(pairs[len(pairs) // 2].terms[0])

    def _weigh(self, search: Search) -> None:
        found, is_exact = self._found, not len(self._steering)
        if is_exact and search.secure_order > found.order_at_least:
            found.order_at_least, found.proved_by = search.secure_order, SEARCH
        # Counting takes every input for a secret, and any bytes for an input.
        is_true = is_exact and self._target.takes_any_bytes and not self._target.has_public_inputs
        counted = [suspect for suspect in search.suspects if suspect.is_counted and is_true]
        kinds = {
            self._witnesses.instructions(suspect): suspect for suspect in search.suspects[::-1]
        }
        for leak in counted:
            kinds.pop(self._witnesses.instructions(leak), None)
        doubtful = sorted(kinds.values(), key=lambda each: max(s.terms[0] for s in each.probes))
        leaks = counted + self._runs.confirmed(doubtful[:MOST_RUN_SUSPECTS])
        self._note(leaks, COUNTING if counted else RUNNING)
        if is_exact and EXCUSED not in found.obstacles:
            found.obstacles.insert(0, self._end_of(search))

    def _end_of(self, search: Search) -> str:
        if search.suspects:
            lines = (
                self._witnesses.probe(seen.terms[0]).where for seen in search.suspects[0].probes
            )
            return (
                f"What is seen at {' and '.join(lines)} involves too many bits to count, and "
                "running it showed no leak."
            )
        if search.is_cut:
            return "The region is too long to search. Choose a shorter or earlier one."
        return (
            f"The search of order {search.secure_order + 1} did not end in time. Give more "
            "--seconds, a lower --order or a shorter region."
        )

    def _note(self, leaks: list[Suspect], confirmed_by: str) -> None:
        """The leaks have equally many probes."""
        found, leaks = self._found, self._counting(leaks) if leaks else leaks
        if not leaks or found.breaks(len(leaks[0].probes) - 1):
            return
        findings = self._witnesses.findings(leaks)
        if len(found.witness) == len(leaks[0].probes):
            lines = {probe.where for probe in findings}
            findings += [probe for probe in found.findings if probe.where not in lines]
        found.witness, found.confirmed_by = self._witnesses.witness(leaks[0]), confirmed_by
        found.findings = findings
