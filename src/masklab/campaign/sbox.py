"""From an S-box table to its circuit and, on request, to the cost and verdict of its firmware."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, get_args

from pydantic import Field, create_model

from masklab.assess.results import TvlaResult
from masklab.assess.run_tvla import TvlaRequest, tvla_of
from masklab.bench import operations
from masklab.bench.operations import Cost, CyclesRequest
from masklab.circuits.circuit import Circuit
from masklab.circuits.decompose import Method, decompose
from masklab.circuits.tables import parse_table, table_hex
from masklab.errors import InputError
from masklab.options import CaptureOptions
from masklab.traces.live import LiveCapture
from masklab.validation import NUMBER, Options, one_of

#: The firmware of an sbox: target packs its 16-bit ANDs in pairs.
_FIRMWARE_PARALLEL = 2


class _OwnOptions(Options):
    parallel: Annotated[int, NUMBER] | None = Field(
        None, ge=1, le=16, description="How many ANDs may run together: 1, or 2 with --evaluate."
    )
    method: Annotated[Method, one_of(*get_args(Method))] = Field(
        "best", description="best, or one of the paper's: generic, basis-update, rank-drop."
    )
    output_bits: Annotated[int, NUMBER] | None = Field(
        None, ge=1, le=16, description="The entries' range, in bits; by default the input's."
    )
    evaluate: bool = Field(
        False, description="Also build 16 masked S-boxes, count their cycles and run TVLA."
    )
    traces: Annotated[int, NUMBER] = Field(20_000, description="How many traces to evaluate.")


_CAPTURE_OPTIONS = "shares gadget rng rng_period bench serial_number seed leakage noise"
#: What an evaluation hands on to its capture and its test, as they declare it.
_HANDED_ON: dict[str, Any] = {
    name: (model.model_fields[name].annotation, model.model_fields[name])
    for model, names in ((CaptureOptions, _CAPTURE_OPTIONS), (TvlaRequest, "order alpha"))
    for name in names.split()
}
SboxOptions = create_model("SboxOptions", __base__=_OwnOptions, **_HANDED_ON)


@dataclass(frozen=True, repr=False)
class SboxResult(Circuit):
    """A circuit that equals its table on every input. The rest comes from an evaluation."""

    cost: Cost | None = field(default=None, kw_only=True)
    tvla: TvlaResult | None = field(default=None, kw_only=True)

    @property
    def target(self) -> str:
        """The name of its firmware, for `build`, `cycles` and `capture`."""
        return _target(self.table())

    def __repr__(self) -> str:
        if self.cost is None or self.tvla is None:
            return super().__repr__()
        return (
            f"{super().__repr__()[:-1]}; {self.cost.cycles:,} {self.cost.origin} cycles; "
            f"{self.tvla.verdict} in {self.tvla.info.origin} traces>"
        )

    def as_dict(self) -> dict[str, Any]:
        if self.cost is None or self.tvla is None:
            return super().as_dict()
        return super().as_dict() | {
            "cycles": self.cost.cycles,
            "verdict": self.tvla.verdict,
            "seed": self.tvla.info.seed,
            "cost": self.cost.as_dict(),
            "tvla": self.tvla.as_dict(),
            "warnings": self.tvla.warnings,
        }


def sbox_of(table: str | Iterable[int], request: _OwnOptions) -> SboxResult:
    entries = parse_table(table, request.output_bits)
    if not request.evaluate:
        if misplaced := request.model_fields_set & {"traces", *_HANDED_ON}:
            raise InputError(f"The option '{min(misplaced)}' is for an evaluation. Add --evaluate.")
        return SboxResult(**vars(decompose(entries, request.parallel or 1, request.method)))

    if request.parallel not in (None, _FIRMWARE_PARALLEL) or request.method != "best":
        raise InputError(
            "The firmware runs the best circuit with its ANDs in pairs. "
            "Drop --parallel and --method, or --evaluate."
        )
    capture = CaptureOptions.within(request, target=_target(entries), traces=request.traces)
    cost = operations.cost(CyclesRequest.within(capture))
    with LiveCapture(capture) as traces:
        tvla = tvla_of(traces, TvlaRequest.within(request))
    return SboxResult(**vars(decompose(entries, _FIRMWARE_PARALLEL)), cost=cost, tvla=tvla)


def _target(entries: tuple[int, ...]) -> str:
    return f"sbox:{table_hex(entries)}"
