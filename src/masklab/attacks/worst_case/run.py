"""Attacks a trace set, whole or in parts, here or on a cluster."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import Annotated, Any

from pydantic import Field

from masklab import cluster, progress
from masklab.attacks.results import Experiment, WorstCaseResult
from masklab.attacks.success import ExperimentOptions
from masklab.attacks.worst_case.search import Attacker
from masklab.errors import InputError
from masklab.intermediates.witnesses import Witnesses
from masklab.options.leakage import NAMES, Leakage, ModelReading, Weights
from masklab.traces.base import TraceSet
from masklab.traces.derived import Joined
from masklab.validation import NUMBER


class WorstCaseOptions(ModelReading, ExperimentOptions):
    leakage: Leakage | None = Field(
        None,
        description=f"The attacker's leakage model: {NAMES}. Default: the capture's.",
    )
    weights: Weights = Field({}, description="Changes to that model's weights, as in alu=2.")
    seconds: Annotated[float, NUMBER] = Field(
        300, gt=0, le=1e7, description="How long one attack may take."
    )

    @property
    def leakage_model(self) -> dict[str, object]:
        """In place of the capture's."""
        if self.leakage:
            return {"leakage": self.leakage, "fitted": self.fitted, "weights": self.weights}
        return {"weights": self.weights} if self.weights else {}


def _require_attackable(traces: TraceSet) -> None:
    capture = traces.info._capture
    if not traces.info.elf or not capture.target:
        raise InputError(
            f"{traces.name} does not hold its firmware, which this attack needs. Use a .h5 or .npz "
            "file of `masklab capture`, or else `masklab cpa`."
        )
    if capture.plants_shares:
        raise InputError(
            f"{traces.name} has planted shares, and no key. Capture with --plan random."
        )
    texts = "ciphertext" if capture.decrypt else "plaintext"
    if texts not in traces.arrays and capture.fixed != "":
        raise InputError(f"{traces.name} has no {texts}s, which this attack needs. Capture again.")


class Experimenter:
    """Attacks one part of a trace set after another, with one attacker for all."""

    def __init__(self, options: WorstCaseOptions, attacker: Attacker | None = None) -> None:
        self._options, self._attacker, self._name = options, attacker, uuid.uuid4()

    def __reduce__(self) -> tuple[Any, ...]:
        return _on_a_worker, (self._options.model_dump_json(), self._name)

    def __call__(
        self, traces: TraceSet, report: Callable[[int], None] = lambda _: None
    ) -> Experiment:
        start = time.monotonic()
        self._attacker = attacker = self._attacker or Attacker.of(
            traces, self._options.leakage_model
        )
        outcome = attacker.attack(traces, start + self._options.seconds, report)
        seconds = time.monotonic() - start
        # Only now is a stored key read, to say how far off the attack was.
        witnesses, subject = Witnesses(traces), attacker.estimator.model.subject
        size = subject.options.cipher.key_bytes
        has_key = witnesses.key is not None and witnesses.key.shape[1] == size
        ranks = outcome.ranks(witnesses.key[0]) if witnesses.key is not None and has_key else {}
        notes = witnesses.warnings(subject.cipher, outcome.fitting_keys) if outcome.key else []
        if attacker.method.key_bits < 8 * size:
            notes.append(
                f"These traces can tell only {attacker.method.key_bits} of the key's {8 * size} "
                "bits. Capture a region with the first S-boxes that the key enters, and as many "
                "rounds more as it takes for all of the key to enter."
            )
        elif not outcome.fitting_keys and not witnesses.why_not_verifiable(subject.cipher):
            is_late = seconds > self._options.seconds
            best = "".join(
                f" The best rank of the stored {name} was 2^{min(rank for _, rank in tries):.0f}."
                for name, tries in ranks.items()
            )
            notes.append(
                f"No key was found from {outcome.traces:,} of {len(traces):,} traces in "
                f"{seconds:,.0f} s. That shows no security against more "
                f"{'time: raise --seconds' if is_late else 'traces'}.{best}"
            )
        return Experiment(
            method=outcome.method,
            traces=outcome.traces,
            key=outcome.key.hex() if outcome.key else None,
            verified=outcome.fitting_keys > 0,
            seconds=seconds,
            ranks=ranks,
            warnings=notes,
        )

    def run(self, parts: Iterable[TraceSet], total: int) -> Iterator[Experiment]:
        """`total` is the traces of all parts."""
        with progress.bar("attack", total) as advance:
            done = 0
            here = partial(self, report=lambda count: advance(done + count, ""))
            for part, experiment in cluster.each(self, parts, locally=here):
                advance(done := done + len(part), "key found" if experiment.verified else "")
                yield experiment


@lru_cache(maxsize=1)
def _on_a_worker(options_json: str, name: uuid.UUID) -> Experimenter:
    """A worker makes its own attacker, and keeps it for the next part of the same set."""
    return Experimenter(WorstCaseOptions.model_validate_json(options_json))


def worst_case(traces: TraceSet, options: WorstCaseOptions) -> WorstCaseResult:
    _require_attackable(traces)
    count, notes = options.experiments or 1, traces.warnings()
    if not (each := len(traces) // count):
        raise InputError(f"{len(traces)} traces are too few for {count} experiments.")
    used = 1 if traces.info._capture.key_varies else each
    if used < each:
        notes.append(
            "Each trace has a key of its own, so an attack can use only one. Capture with "
            "--vary plaintext to join traces."
        )
    parts = (Joined.part(traces, start, start + used) for start in range(0, count * each, each))
    experiments = list(Experimenter(options).run(parts, count * used))
    best = next((each for each in experiments if each.verified), experiments[0])
    assert traces.info._capture.target
    return WorstCaseResult(
        name=traces.name,
        info=traces.info,
        target=traces.info._capture.target.name,
        traces=best.traces,
        key=best.key,
        verified=best.verified,
        ranks=best.ranks,
        success=[],
        warnings=notes + best.warnings,
        method=best.method,
        seconds=best.seconds,
        successes=sum(each.verified for each in experiments),
        experiments=experiments,
    )
