"""What an attack returns. `as_dict` gives what `--json` prints."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.assess.results import plain
from masklab.errors import InputError
from masklab.result import Result
from masklab.stats.inputs import Singles
from masklab.traces.axis import Axis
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
        for name in values.keys() & {"success", "columns", "experiments"}:
            values[name] = list(map(asdict, values[name]))
        return dict(plain({"origin": self.info.origin, "steps": self.info._capture.steps} | values))


@dataclass(frozen=True)
class Guess:
    guess: int
    #: The strongest, with its sign.
    correlation: float
    #: Its sample, or at order 2 its two. None where the shares were found through the firmware.
    sample: int | tuple[int, ...] | None


@dataclass(frozen=True)
class Column:
    """One S-box of an attacked layer, and so one part of a round key."""

    layer: str
    column: int
    #: That of the verified key, or else the best. None if it shows nothing above the noise.
    guess: int | None
    correlation: float
    sample: int | tuple[int, ...] | None
    #: Of the stored key's part, from 1.
    rank: int | None
    best: list[Guess] = field(repr=False)


class Curves(NamedTuple):
    """The correlation of the best guess, and the lowest and highest of all others."""

    best: Singles
    low: Singles
    high: Singles

    @classmethod
    def stacked(cls, by_column: Iterable["Curves"]) -> "Curves":
        return cls(*map(np.stack, zip(*by_column, strict=True)))


class LayerCurves(NamedTuple):
    #: The checkpoints, and at each what noise alone stays below.
    counts: list[int]
    limits: list[float]
    by_count: Curves
    by_sample: Callable[[], Curves] | None
    axis: Axis | None


@dataclass(frozen=True)
class CpaResult(AttackResult):
    engine: str
    order: int
    #: Whether a right guess would have been verified.
    _is_verifiable: bool = field(default=True, repr=False)
    #: If one was chosen.
    model: str | None = None
    columns: list[Column] = field(default_factory=list, repr=False)
    _curves: dict[str, LayerCurves] = field(default_factory=dict, repr=False)

    def _first_curves(self) -> tuple[Curves, Axis]:
        curves = next(iter(self._curves.values()))
        if not (curves.by_sample and curves.axis):
            raise InputError("This attack joined the samples of each share, so it has no curves.")
        return curves.by_sample(), curves.axis

    @property
    def correlations(self) -> Singles:
        """Of each best guess in the first layer, shaped (columns, samples)."""
        return self._first_curves()[0].best

    @property
    def sample_numbers(self) -> NDArray[np.intp]:
        """For each sample of `correlations`, the file's number for it."""
        curves, axis = self._first_curves()
        return axis.numbers(curves.best.shape[1])

    @property
    def _gives_key(self) -> bool:
        ranks_first = all(ranks[-1][1] == 0 for ranks in self.ranks.values())
        return bool(self.verified or (self.key and self.ranks and ranks_first))

    @property
    def _outcome(self) -> str:
        if self._gives_key:
            return "key found" if self.verified else "key ranks first"
        return "key not found" if self._is_verifiable or self.ranks else "guess not verifiable"


@dataclass(frozen=True)
class TemplateColumn:
    layer: str
    column: int
    #: None if no sample of the profile shows it.
    guess: int | None
    #: Of the stored key's part, from 1.
    rank: int | None
    #: The samples that its templates use, and the bytes of the masks that it is shared with.
    points: list[int] = field(repr=False)
    masks: list[int]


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
    #: Empty where the profile revealed the shares of one of our bitsliced ciphers.
    columns: list[TemplateColumn] = field(default_factory=list, repr=False)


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
