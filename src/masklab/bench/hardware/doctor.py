"""Tests a bench part by part, in the order in which the parts depend on each other."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass

from masklab.bench.hardware import calibration, signal_check
from masklab.bench.hardware.harness_board import Board
from masklab.bench.hardware.package import usb_errors
from masklab.bench.hardware.runner import Runner
from masklab.bench.hardware.scope import Scope
from masklab.bench.protocol import Glitch
from masklab.bench.regions import Span
from masklab.errors import BenchError
from masklab.options import DEFAULT_CLOCK, CaptureOptions, Clock, SerialNumber
from masklab.toolchain.builder import build
from masklab.validation import Options

PARTS = (
    "toolchain",
    "USB",
    "scope clock",
    "serial line",
    "board clock",
    "RNG",
    "trigger",
    "signal",
)


class DoctorOptions(Options):
    serial_number: SerialNumber = None
    clock: Clock = DEFAULT_CLOCK


@dataclass(frozen=True)
class Check:
    name: str
    #: "ok", "failed", or "skipped" because an earlier one failed.
    status: str
    #: What was found; after a failure, the cause and the remedy.
    detail: str


def _findings(options: CaptureOptions, resources: ExitStack) -> Iterator[str]:
    """One for each of PARTS."""
    firmware = build(options)
    yield firmware.compiler
    with usb_errors():
        scope = resources.enter_context(closing(Scope(options)))
        scope.check_firmware()
        device = scope.device
        yield f"{scope.model.name}, serial number {device.sn}, firmware {device.fw_version_str}"
        scope.set_up()
        yield f"locked at {scope.clock_hertz:,.0f} Hz"
        board = Board(scope, firmware, options)
        board.load_firmware()
        yield f"runs {firmware.identity}"
        board.require_scope_clock()
        yield "comes from the scope"
        try:
            period = board.rng_period()
            board.check_known_answer()
        except Glitch as glitch:
            raise BenchError(
                f"{glitch} The RNG needs a steady clock and supply: check J3 and J14."
            ) from None
        yield f"a word in {period or 'over 128'} cycles; a masked known answer is right"
        work, span = options.cipher.example(decrypt=False), Span(1, 2)
        runner = Runner(board, options, Counter())
        (_, samples), _ = calibration.lengths(runner, work, span, modelled=[0, 1])
        yield f"high for {samples:,} samples"
        calibration.set_gain(runner, work, span, [(0, min(samples, scope.model.buffer))])
        signal_check.require_signal(runner, work, span, options.samples_per_cycle)
        yield f"repeats from run to run, at {scope.gain_db:.0f} dB of gain"


def examine(given: DoctorOptions) -> list[Check]:
    options = CaptureOptions.within(given, target="pyjamask128", bench="chipwhisperer", traces=1)
    checks = []
    with ExitStack() as resources:
        try:
            for name, detail in zip(PARTS, _findings(options, resources), strict=True):
                checks.append(Check(name, "ok", detail))
        except BenchError as error:
            checks.append(Check(PARTS[len(checks)], "failed", str(error.__cause__ or error)))
    return checks + [Check(name, "skipped", "") for name in PARTS[len(checks) :]]
