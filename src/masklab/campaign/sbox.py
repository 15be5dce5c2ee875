"""From an S-box table to its circuit and, on request, to the cost and verdict of its firmware."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, get_args

from pydantic import Field

from masklab.assess.results import TvlaResult
from masklab.assess.sources import TvlaRequest, tvla_of
from masklab.bench import operations
from masklab.bench.operations import Cost, CyclesRequest
from masklab.circuits.circuit import Circuit
from masklab.circuits.decompose import Method, decompose
from masklab.circuits.tables import parse_table, table_hex
from masklab.errors import InputError
from masklab.options import CaptureOptions
from masklab.traces.live import LiveCapture
from masklab.validation import NUMBER, Options, one_of

#: The options that an evaluation hands on, to the capture and to the test.
CAPTURE_OPTIONS = (
    *("shares", "gadget", "rng", "rng_period", "bench", "serial_number"),
    *("seed", "leakage", "noise"),
)
TEST_OPTIONS = ("order", "alpha")
#: The firmware of an sbox: target packs its 16-bit ANDs in pairs.
_FIRMWARE_PARALLEL = 2


class SboxOptions(Options):
    parallel: Annotated[int, NUMBER] | None = Field(
        None, ge=1, le=32, description="How many ANDs may run together: 1, or 2 with --evaluate."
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


@dataclass(frozen=True, repr=False)
class SboxResult(Circuit):
    """A circuit that equals its table on every input. The rest comes from an evaluation."""

    cost: Cost | None = field(default=None, kw_only=True)
    tvla: TvlaResult | None = field(default=None, kw_only=True)

    @property
    def target(self) -> str:
        """The name of its firmware, for `build`, `cycles` and `capture`."""
        return _target(self.table())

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


def sbox_of(table: str | Iterable[int], options: Mapping[str, Any]) -> SboxResult:
    given = {name: value for name, value in options.items() if value is not None}
    for_capture, for_test = (
        {name: given.pop(name) for name in names if name in given}
        for names in (CAPTURE_OPTIONS, TEST_OPTIONS)
    )
    request = SboxOptions.parse(given)
    entries = parse_table(table, request.output_bits)
    if not request.evaluate:
        for name in (*for_capture, *for_test, *given.keys() & {"traces"}):
            raise InputError(f"The option '{name}' is for an evaluation. Add --evaluate.")
        return SboxResult(**vars(decompose(entries, request.parallel or 1, request.method)))

    if request.parallel not in (None, _FIRMWARE_PARALLEL) or request.method != "best":
        raise InputError(
            "The firmware runs the best circuit with its ANDs in pairs. "
            "Drop --parallel and --method, or --evaluate."
        )
    capture = CaptureOptions.parse(
        for_capture | {"target": _target(entries), "traces": request.traces}
    )
    test = TvlaRequest.parse(for_test)
    cost = operations.cost(CyclesRequest.within(capture))
    with LiveCapture(capture) as traces:
        tvla = tvla_of(traces, test)
    return SboxResult(**vars(decompose(entries, _FIRMWARE_PARALLEL)), cost=cost, tvla=tvla)


def _target(entries: tuple[int, ...]) -> str:
    return f"sbox:{table_hex(entries)}"
