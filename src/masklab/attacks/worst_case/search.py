"""From a method's evidence to a key that turns the stored plaintexts into their ciphertexts."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from masklab.attacks.worst_case import forecast
from masklab.attacks.worst_case.biased_bits import BiasedBits
from masklab.attacks.worst_case.decoding import Decoder
from masklab.attacks.worst_case.estimator import Estimator, Scale, scale_of
from masklab.attacks.worst_case.factorising import find_chains
from masklab.attacks.worst_case.few_shares import FewShares
from masklab.attacks.worst_case.key_parts import Stage
from masklab.attacks.worst_case.many_shares import ManyShares
from masklab.attacks.worst_case.method import Evidence, Method
from masklab.ciphers.base import Bytes
from masklab.flow.linear_model import LinearModel
from masklab.flow.subject import Subject
from masklab.intermediates.witnesses import Witnesses
from masklab.stats.enumeration import FIRST_BATCH, KeyList
from masklab.stats.inputs import Floats
from masklab.stats.ranking import log2_rank
from masklab.traces.base import TraceSet
from masklab.traces.derived import Mapped

#: After each lot of traces: the keys that are tried, if the scores give them this chance. Then the
#: same after the last lot.
ON_THE_WAY, AT_THE_END = (1 << forecast.LOG2_KEYS, 0.2), (1 << 24, 0.005)
#: With a smaller chance only the first few are tried, and below this none.
HOPELESS = 1e-3
#: A stage's best guess is built on once it has this chance.
LIKELY = 0.1
#: Factorising is tried if it would leave a secret bit at least this squared bias.
LEAST_INFORMATION = 1e-4
#: The stored outputs must have so many bits more than it takes to tell the tried keys apart.
SPARE_BITS = 20
KEYS_AT_ONCE = 1 << 15


@dataclass
class Outcome:
    method: str | None = None
    traces: int = 0
    #: The best guess, where the traces can tell a whole key.
    key: bytes | None = None
    #: How many of the keys that were tried fit the stored texts as well as any.
    fitting_keys: int = 0
    #: For each try: the stage, the traces, what was taken for known, and the scores.
    tries: list[tuple[Stage, int, Bytes, list[Floats]]] = field(default_factory=list)

    def ranks(self, key: Bytes) -> dict[str, list[tuple[int, float]]]:
        """For each stage, after each try that built on the right guesses."""
        ranks: dict[str, dict[int, float]] = {}
        right: dict[int, tuple[str, Bytes]] = {}
        known, bits = np.zeros_like(key), 0
        for stage, traces, taken, scores in self.tries:
            if id(stage) not in right:
                is_whole = stage.bits == 8 * len(key)
                name = "key" if is_whole else f"key bits {bits + 1} to {bits + stage.bits}"
                right[id(stage)] = name, known
                known, bits = stage.key_with(known, stage.guesses_in(key)), bits + stage.bits
            name, earlier = right[id(stage)]
            if (taken == earlier).all():
                table = np.full((len(scores), stage.most_guesses), -1e300)
                for row, part in zip(table, scores, strict=True):
                    row[: len(part)] = part
                rank, best = log2_rank(table, stage.guesses_in(key)), ranks.setdefault(name, {})
                best[traces] = min(rank, best.get(traces, rank))
        return {name: list(best.items()) for name, best in ranks.items()}


class Attacker:
    """All that depends on the firmware alone, and so serves every set of its traces."""

    def __init__(self, model: LinearModel, scale: Scale) -> None:
        self.estimator, self._subject = Estimator(model, scale), model.subject
        self._key_bits = 8 * self._subject.options.cipher.key_bytes

    @classmethod
    def of(cls, traces: TraceSet, leakage: dict[str, object]) -> "Attacker":
        model = LinearModel(Subject(traces.info, traces.samples, leakage))
        return cls(model, scale_of(model, lambda: traces.read(0, traces._batch_traces).traces))

    @cached_property
    def many_shares(self) -> ManyShares | None:
        chains = find_chains(self.estimator)
        return ManyShares(self.estimator, chains) if chains else None

    @cached_property
    def few_shares(self) -> FewShares:
        return FewShares(self.estimator, self._biased_bits, self._decoder)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.estimator)

    @cached_property
    def _biased_bits(self) -> BiasedBits:
        return BiasedBits(self.estimator.model)

    def with_noise(self, noise: float) -> "Attacker":
        """For forecasts alone: it reads no stored traces rightly."""
        other = Attacker(self.estimator.model, Scale(1, 0, noise))
        other._biased_bits = self._biased_bits
        return other

    def methods(self) -> Iterator[Method]:
        """All that the firmware's structure allows."""
        if self.many_shares:
            yield self.many_shares
        yield self.few_shares

    @cached_property
    def method(self) -> Method:
        """Single bits are the quickest way in, and the sums over sharings the last resort."""
        many = self.many_shares
        can_factorise = (
            many and many.stages and many.information().max() > np.log(LEAST_INFORMATION)
        )
        reads_bits = len(self._decoder.classes) > 0
        return many if many and can_factorise and not reads_bits else self.few_shares

    def attack(self, traces: TraceSet, deadline: float, report: Callable[[int], None]) -> Outcome:
        """`report` is told the traces that have been read."""
        traces = Mapped(traces, lambda batch: replace(batch, key=None, masks=None))
        outcome = Outcome(self.method.name if self.method.stages else None)
        if not self.method.stages:
            return outcome
        evidence, witnesses = self.method.evidence(traces, deadline), Witnesses(traces)
        for _ in evidence.steps():
            report(evidence.traces)
            self._try(evidence, witnesses, ON_THE_WAY, deadline, outcome)
            if outcome.fitting_keys:
                return outcome
        self._try(evidence, witnesses, AT_THE_END, deadline, outcome)
        return outcome

    def _try(
        self,
        evidence: Evidence,
        witnesses: Witnesses,
        effort: tuple[int, float],
        deadline: float,
        outcome: Outcome,
    ) -> None:
        known, stages = np.zeros(self._key_bits // 8, np.uint8), self.method.stages
        outcome.traces = evidence.traces
        for number, stage in enumerate(stages):
            scores = evidence.scores(number, known)
            outcome.tries.append((stage, evidence.traces, known, scores))
            best = stage.key_with(known, map(np.argmax, scores))
            if stage is not stages[-1]:
                chance = np.prod([1 / np.exp(part - part.max()).sum() for part in scores])
                if chance < LIKELY and effort is ON_THE_WAY:
                    return
                known = best
        if self.method.key_bits < self._key_bits:
            return
        outcome.key, cipher = best.tobytes(), self._subject.cipher
        if witnesses.why_not_verifiable(cipher):
            return
        most, least_chance = effort
        # Among enough wrong keys, one would fit a short output by chance.
        most = min(most, 1 << witnesses.output_bits >> SPARE_BITS)
        if not most:
            return
        keys = KeyList(scores, stage.changes, known, most)
        if keys.chance < HOPELESS and effort is ON_THE_WAY:
            return
        if keys.chance < least_chance:
            keys = KeyList(scores, stage.changes, known, min(most, FIRST_BATCH))
        tried = 0
        for batch in keys.batches():
            for some in np.split(batch, range(KEYS_AT_ONCE, len(batch), KEYS_AT_ONCE)):
                if tried and time.monotonic() > deadline:
                    return
                is_quick, tried = tried > 0, tried + len(some)
                if len(found := witnesses.fitting(cipher, some, is_quick)):
                    outcome.key, outcome.fitting_keys = found[0].tobytes(), len(found)
                    return
