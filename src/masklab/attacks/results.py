"""What an attack returns. `as_dict` gives what `--json` prints."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from masklab.assess.results import plain
from masklab.result import Result
from masklab.traces.base import Info

#: An estimate, and the lower and upper bound of its 95% confidence interval.
Estimate = tuple[float, float, float]


@dataclass(frozen=True)
class Success:
    """How well several experiments, with this many traces each, found the first round's key."""

    traces: int
    #: How often the whole of it ranks first, in a reading of the evidence that the attack tries.
    success_rate: Estimate
    #: The mean rank of a column's bits of it, from 1.
    guessing_entropy: Estimate
    log2_rank: Estimate


@dataclass(frozen=True)
class AttackResult(Result):
    name: str
    info: Info = field(repr=False)
    target: str
    traces: int
    #: The best guess, in hex.
    key: str | None
    #: Whether that key encrypts the stored plaintexts to their ciphertexts.
    verified: bool
    #: For each attacked round, pairs of trace count and log2 of the true round key's rank.
    #: Empty without a stored key.
    ranks: dict[str, list[tuple[int, float]]] = field(repr=False)
    #: Empty unless experiments were asked for.
    success: list[Success] = field(repr=False)
    warnings: list[str]

    def as_dict(self) -> dict[str, Any]:
        values = {
            item.name: getattr(self, item.name)
            for item in fields(self)
            if item.name not in ("name", "info") and not item.name.startswith("_")
        }
        values["success"] = [asdict(row) for row in self.success]
        return dict(plain({"origin": self.info.origin} | values))


@dataclass(frozen=True)
class CpaResult(AttackResult):
    engine: str
    order: int
    #: Whether a right guess would have been verified.
    _is_verifiable: bool = field(default=True, repr=False)

    @property
    def _gives_key(self) -> bool:
        ranks_first = all(ranks[-1][1] == 0 for ranks in self.ranks.values())
        return bool(self.verified or (self.ranks and ranks_first))

    @property
    def _outcome(self) -> str:
        if self._gives_key:
            return "key found" if self.verified else "key ranks first"
        return "key not found" if self._is_verifiable or self.ranks else "guess not verifiable"


@dataclass(frozen=True)
class TemplateResult(AttackResult):
    #: The round whose S-box output is the state, and the guess at it from the first trace alone.
    round: int
    state: str
    #: With a stored key: the part of the single traces that gave the whole state, and of its bits
    #: that were wrong.
    states_recovered: float | None
    bit_error_rate: float | None
    #: With stored masks: the same for the shares' bits, and the bits learnt of each bit of a share.
    share_bit_error_rate: float | None
    perceived_information: list[float] | None


@dataclass(frozen=True)
class Experiment:
    """One run of the worst-case attack. Its fields are those of `WorstCaseResult`."""

    method: str | None
    traces: int
    key: str | None
    verified: bool
    seconds: float
    ranks: dict[str, list[tuple[int, float]]] = field(repr=False)
    warnings: list[str]


@dataclass(frozen=True)
class WorstCaseResult(AttackResult):
    """Of the first experiment that found its key, or else of the first. `traces` are those that it
    took: it stops reading once a key is verified."""

    #: None if nothing in the traces tells of the key.
    method: str | None
    seconds: float
    #: How many of the experiments ended with a verified key.
    successes: int
    experiments: list[Experiment] = field(repr=False)

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"experiments": plain(list(map(asdict, self.experiments)))}


@dataclass(frozen=True)
class Disclosure:
    """What the worst-case attack takes on one firmware. See docs/worst-case-attack.md."""

    shares: int
    #: The modelled cycles of a block with its key schedule.
    cycles: int
    #: The bits that a linear estimate learns of each bit of a share, where they show best.
    perceived_information: float
    #: An estimate of `attacked` that errs on the low side; None if nothing tells of the key.
    log10_predicted: float | None
    #: The traces with which half of the experiments found the key, if they did.
    attacked: int | None
    #: If they did not: the traces that they had read when traces or time ran out.
    failed_with: int | None
    method: str | None
    noise: float
    #: Of the median sample that depends on the data; None without noise.
    snr: float | None
    #: The bits that a trace holds on a share that is multiplied, if its partners are known.
    share_information: float | None
    #: If asked for: by traces, the least noise at which the estimate is above them.
    least_noise: dict[int, float | None]
