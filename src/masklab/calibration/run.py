"""Calibrates on trace files, or on a board with a firmware of ours."""

import datetime
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import tomli_w
from pydantic import BeforeValidator, Field

from masklab.calibration import fitting, recording
from masklab.calibration.alignment import align
from masklab.calibration.fitting import Outcome
from masklab.calibration.results import CalibrationResult
from masklab.errors import InputError, warn
from masklab.files import write_atomically
from masklab.flow.graph import COMPONENTS
from masklab.flow.replay import Replay
from masklab.flow.response import PULSE_CYCLES
from masklab.flow.simulation import fresh_replay, traces_of_any_bench
from masklab.options import CaptureOptions
from masklab.options.fitted_model import MOST_SAMPLES_PER_CYCLE, FittedModel
from masklab.options.leakage import NAMES, Leakage, LeakageOptions
from masklab.options.shared_fields import SerialNumber
from masklab.traces.base import TraceSet
from masklab.traces.cleaning.base import Fitted
from masklab.traces.opening import ReadOptions, Sources, as_list, borrowed
from masklab.validation import NUMBER
from masklab.version import __version__

OUR_FIRMWARE = Path(__file__).with_name("firmware") / "calibration.toml"
#: These differ from `latch_a` and `latch_b` in too few instructions for a fit to tell them apart,
#: or are only assumed.
NOT_FITTED = ("moved_a", "held_b", "loaded_b", "discarded", "multiplexers")
USUAL_SAMPLES_PER_CYCLE = (*range(1, 11), 12, 16)
#: A model must explain this part of all variance, and this part of what is not noise.
LEAST_R2, LEAST_OF_SIGNAL = 0.005, 0.4
#: Taps that rise to less than this part of the peak are cut off the front of a pulse.
FAINT = 0.03
DIGITS = 4


class CalibrateRequest(ReadOptions):
    target: Annotated[str, BeforeValidator(str)] | None = Field(
        None, description="The firmware, for files that do not hold it."
    )
    region: str | None = Field(
        None, description="The region in which the traces start; by default the capture's, or all."
    )
    check: Leakage | None = Field(None, description=f"Only test this model: {NAMES}.")
    samples_per_cycle: Annotated[int, NUMBER] | None = Field(
        None,
        ge=1,
        le=MOST_SAMPLES_PER_CYCLE,
        description="Of the traces; by default the capture's, or found from 1 to 16.",
    )
    max_slips: Annotated[float, NUMBER] = Field(
        1,
        ge=0,
        le=100,
        description="For files without their firmware: by how many cycles in 100 the chip's timing "
        "may leave the emulator's.",
    )
    clock: Annotated[str, BeforeValidator(str)] | None = Field(
        None, description="On a board: its clock, as in 7.37 MHz."
    )
    serial_number: SerialNumber = None

    def steps(self) -> list[Callable[[TraceSet], Fitted]]:
        """Here `region` says where the traces start, and crops nothing."""
        return ReadOptions.within(self, region=None).steps()

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield ["group_at"], "on a calibration, which has no groups"


def _from_a_board(request: CalibrateRequest) -> TraceSet:
    given = request.model_dump(include={"region", "samples_per_cycle", "clock", "serial_number"})
    capture = {"bench": "chipwhisperer", "plan": "random", "traces": recording.MOST_TRACES}
    return traces_of_any_bench(
        CaptureOptions.parse(given | capture | {"target": request.target or OUR_FIRMWARE})
    )


def _replay(traces: TraceSet, request: CalibrateRequest) -> Replay:
    info, stored = traces.info, traces.info._capture
    if info.elf and stored.axis.step != 1:
        raise InputError("A calibration needs the capture's own samples. Do not resample them.")
    is_the_files_own = stored.target and request.target in (None, stored.target.name)
    if info.elf and is_the_files_own and request.region in (None, stored.region):
        return Replay(info, traces.samples, 1)
    if not (target := request.target):
        raise InputError(
            f"{traces.name} does not hold the firmware for that region. Name it with --target."
        )
    region = request.region or (stored.region if is_the_files_own else None)
    as_on_a_board = {"target": target, "region": region, "traces": 1, "aligned": ()}
    return fresh_replay(CaptureOptions.parse(as_on_a_board))


def _refusal(cause: str, target: str) -> InputError:
    return InputError(
        f"No model: {cause}. Check that this very build of {target} made the traces, with no masks "
        "(--rng off); that the inputs vary; that the scope samples in step with the chip's clock; "
        "and that it sees the chip's current. More traces may help too."
    )


def _require_a_fit(outcome: Outcome, target: str) -> None:
    comparison = outcome.comparison
    if not comparison.r2 >= LEAST_R2:
        raise _refusal("the traces do not follow the firmware's data", target)
    signal = 1 - comparison.noise()[0] ** 2 / np.square(comparison.measured).mean()
    if comparison.r2 < LEAST_OF_SIGNAL * signal:
        raise _refusal(f"a fit explains only {comparison.r2 / signal:.0%} of the signal", target)


def _doubt_of_the_build(outcome: Outcome, max_slips: float) -> str | None:
    """Another build computes the same values, and so fits in part. But it has another timing."""
    slips, cycles = outcome.alignment.slips, len(outcome.comparison.measured)
    if 100 * slips <= max_slips * cycles:
        return None
    return (
        f"The traces leave the firmware's timing by {slips} cycles in {cycles:,}, so another build "
        "probably made them."
    )


def _model(outcome: Outcome, names: list[str], **others: Any) -> FittedModel:
    """The largest weight is 1, and so is the pulse's peak. The first term has no delay."""
    weights, pulse = outcome.fit.weights, outcome.fit.pulse.ravel()
    weight, peak = weights.flat[np.abs(weights).argmax()], pulse[np.abs(pulse).argmax()]
    idle = int(weights.any(axis=0).argmax())
    faint = int((np.abs(pulse / peak) > FAINT).argmax())
    noise, correlation, decay = outcome.comparison.noise()

    def rounded(values: Any) -> Any:
        return np.round(values, DIGITS).tolist()

    spans = (np.trim_zeros(rounded(span / weight + 0), "b") for span in weights[:, idle:])
    return FittedModel.parse(
        {
            "format": 1,
            "weights": {name: span for name, span in zip(names, spans, strict=True) if span},
            "samples_per_cycle": outcome.alignment.samples_per_cycle,
            "pulse": rounded(pulse[faint:] / peak),
            "noise": rounded(noise / abs(weight * peak)),
            "noise_correlation": rounded(correlation),
            "noise_decay": rounded(decay),
            "gain": float(f"{weight * peak:.{DIGITS}g}"),
            "lag": outcome.lag + idle * outcome.alignment.samples_per_cycle + faint,
        }
        | others
    )


def _checked(name: str, measured: recording.Recording, per_cycle: int | None) -> Outcome:
    options = LeakageOptions.parse({"leakage": name})
    weights = options.weight_table()[options.weighed_components()].astype(float)
    if options.fitted:
        if per_cycle not in (None, options.fitted.samples_per_cycle):
            raise InputError(
                f"{name} has {options.fitted.samples_per_cycle} samples a cycle, and the traces "
                f"{per_cycle}. Capture with as many."
            )
        step, pulse = options.fitted.samples_per_cycle, options.fitted.pulse
    else:
        steps = [per_cycle] if per_cycle else USUAL_SAMPLES_PER_CYCLE
        step = align(measured.terms.sum(axis=2), measured.traces, steps).samples_per_cycle
        pulse = (1.0,) * step
    padded = np.pad(pulse, (0, PULSE_CYCLES * step - len(pulse))).reshape(PULSE_CYCLES, step)
    return fitting.check(measured, weights, padded)


def _calibrate(
    sets: list[TraceSet], request: CalibrateRequest, output: Path | None
) -> CalibrationResult:
    info, replay = sets[0].info, _replay(sets[0], request)
    target, names = Path(replay.options.target).name, [n for n in COMPONENTS if n not in NOT_FITTED]
    if request.check:
        is_weighed = LeakageOptions.parse({"leakage": request.check}).weighed_components()
        names = [name for name, is_used in zip(COMPONENTS, is_weighed, strict=True) if is_used]
    measured = recording.read(sets, replay, names)
    if not (measured.traces[: measured.fitted].any() and measured.traces[measured.fitted :].any()):
        raise _refusal("all traces are the same", target)
    if not measured.terms.any():
        raise _refusal("nothing that the firmware does differs between these runs", target)

    per_cycle = request.samples_per_cycle or info._capture.samples_per_cycle
    if request.check:
        outcome = _checked(request.check, measured, per_cycle)
    else:
        outcome = fitting.fit(measured, [per_cycle] if per_cycle else USUAL_SAMPLES_PER_CYCLE)
        _require_a_fit(outcome, target)
    is_known_build = replay.elf.content == info.elf
    doubt = None if is_known_build else _doubt_of_the_build(outcome, request.max_slips)
    if doubt and not request.check:
        raise InputError(
            f"No model. {doubt} Name that one, or if this is right, raise --max-slips."
        )
    comparison, held_out = outcome.comparison, len(measured.traces) - measured.fitted
    provenance = {
        "masklab": __version__,
        "date": datetime.date.today().isoformat(),
        "firmware": target,
        "chip": replay.options.resolved_target.chip.name,
        "files": ", ".join(Path(each.name).name for each in sets),
        "origin": info.origin,
        "traces": len(measured.traces),
        "held_out": held_out,
        "cycles": len(comparison.measured),
        "r2": round(comparison.r2, DIGITS),
    }
    if outcome.r2_of_code is not None:
        provenance["r2_code"] = round(outcome.r2_of_code, DIGITS)
    model = _model(outcome, names, provenance=provenance)
    # Only a capture of ours counts its samples from the trigger.
    lag = model.lag + info._capture.first_sample if info.elf else 0
    if output:
        stored = model.model_copy(update={"lag": lag}).model_dump(mode="json")
        write_atomically(output, tomli_w.dumps(stored).encode())

    notes = [note for each in sets for note in each.warnings()] + ([doubt] if doubt else [])
    if outcome.r2_of_code is not None and outcome.r2_of_code < comparison.r2 / 2:
        notes.append(
            "The model does far worse on code that it has not seen. Fit it to more kinds of code."
        )
    as_measured, as_predicted = (
        each.swapaxes(0, 1).reshape(held_out, -1)
        for each in (comparison.measured, comparison.predicted)
    )
    return CalibrationResult(
        target=target,
        origin=info.origin,
        r2=comparison.r2,
        r2_code=outcome.r2_of_code,
        traces=len(measured.traces),
        held_out=held_out,
        cycles=len(comparison.measured),
        slips=outcome.alignment.slips,
        samples_per_cycle=model.samples_per_cycle,
        weights={name: list(span) for name, span in model.weights.items()},
        pulse=list(model.pulse),
        noise=model.noise,
        path=output,
        warnings=notes,
        _measured=as_measured,
        _predicted=as_predicted,
        _first_sample=comparison.first_sample,
    )


def calibrate(
    sources: Sources | None, request: CalibrateRequest, output: Path | None
) -> CalibrationResult:
    """With no sources, it captures on a board."""
    with ExitStack() as opened:
        if sources is None:
            sources = opened.enter_context(_from_a_board(request))
        else:
            for note in request.without_effect([(["clock", "serial_number"], "on trace files")]):
                warn(note)
        sets = [opened.enter_context(borrowed(each, request)) for each in as_list(sources)]
        return _calibrate(sets, request, output)
