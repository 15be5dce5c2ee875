"""What `verify` is asked, and what it returns. `as_dict` gives what `--json` prints."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, fields
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from masklab.assess.results import Finding
from masklab.errors import InputError
from masklab.options import ObservationOptions
from masklab.result import Result
from masklab.validation import NUMBER, one_of

SECURE, UNKNOWN = "secure", "unknown"
#: How a leak was confirmed, and how an order was proved.
COUNTING, RUNNING = "counting", "running"
STRUCTURE, SEARCH = "structure", "search"


class VerifyRequest(ObservationOptions):
    order: Annotated[int, NUMBER] | None = Field(
        None, ge=1, le=128, description="How many probes; by default shares - 1, and at least 1."
    )
    probe: Annotated[str, one_of("word", "bit")] = Field(
        "word", description="What a probe sees of a term of the model: the word, or one bit."
    )
    seconds: Annotated[float, NUMBER] = Field(
        60, gt=0, le=1e7, description="How long to search, before the verdict is unknown."
    )

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        if self.bench != "emulator":
            raise InputError("A proof is about the emulator's model, and no board. Drop bench.")
        if not self.weighed_components().any():
            raise InputError("Every weight is 0, so there is nothing to probe. Drop --weights.")
        return self

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield from super()._idle_options()
        yield ["clock"], "on a proof"

    @property
    def probes(self) -> int:
        return self.order or max(self.shares - 1, 1)


@dataclass(frozen=True)
class Probe(Finding):
    """One term of the leakage model. `order` is the number of probes with which it leaks."""

    #: The bit that it sees; None for the whole word.
    bit: int | None = None


@dataclass(frozen=True)
class VerifyResult(Result):
    name: str
    options: VerifyRequest = field(repr=False)
    #: "secure", "leak" or "unknown", for `order` probes.
    verdict: str
    #: No set of this many probes depends on a secret.
    order_at_least: int
    #: "structure" or "search": what shows that, if it is above 0.
    proved_by: str | None
    #: One less than the fewest probes that were found to depend on a secret; None if none were.
    order_at_most: int | None
    #: For a leak: those probes.
    witness: list[Probe] | None
    #: "counting" or "running": how the witness was confirmed.
    confirmed_by: str | None
    #: A probe for each line that takes part in a leak of as few probes.
    findings: list[Probe]
    #: Why the verdict is unknown.
    reason: str | None
    #: The terms that could be probed, and the ISW gadgets that were recognised among them.
    terms: int
    gadgets: int
    #: Of the analysis, without building the firmware.
    seconds: float
    #: A probe that sees two shares of one word, if one is known.
    _meeting: Probe | None = field(default=None, repr=False)

    @property
    def order(self) -> int:
        return self.options.probes

    def as_dict(self) -> dict[str, Any]:
        asked = {"target", "shares", "region", "without", "decrypt", "leakage", "weights", "probe"}
        return {
            "origin": "modelled",
            **self.options.model_dump(mode="json", include=asked),
            "order": self.order,
            **{item.name: getattr(self, item.name) for item in fields(self) if item.repr},
            "witness": self.witness and [asdict(probe) for probe in self.witness],
            "findings": [asdict(probe) for probe in self.findings],
        }
