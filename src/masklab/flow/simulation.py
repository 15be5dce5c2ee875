"""Traces and cycle counts of a firmware that is built for the purpose, with no file behind them."""

from masklab.bench.emulator import EmulatedBench
from masklab.bench.entries import make_entry
from masklab.bench.regions import find_regions
from masklab.flow.replay import Replay
from masklab.options import BenchOptions, CaptureOptions
from masklab.toolchain.builder import build, trial_build
from masklab.toolchain.elf import Elf
from masklab.traces.base import TraceSet
from masklab.traces.live import LiveCapture


def simulated_traces(options: CaptureOptions) -> TraceSet:
    """Traces that the emulator makes as they are read."""
    assert options.bench == "emulator"
    traces = LiveCapture(options)
    traces.connect()
    return traces


def fresh_replay(options: CaptureOptions) -> Replay:
    """The firmware that these options build, on the emulator."""
    traces = simulated_traces(CaptureOptions.within(options, bench="emulator"))
    return Replay(traces.info, traces.samples, options.traces)


class Trial:
    """A build of a user's sources that will change again."""

    def __init__(self, options: CaptureOptions) -> None:
        self._options, self._elf = options, trial_build(options)
        self.traces: TraceSet = LiveCapture(options, EmulatedBench(self._elf, options))

    def replay(self) -> Replay:
        return Replay(self.traces.info, self.traces.samples, len(self.traces))

    def cycles(self) -> int:
        return _cycles(self._elf, self._options)


def _cycles(elf: Elf, options: BenchOptions) -> int:
    run = find_regions(make_entry(elf, options), decrypt=False)
    return run.cycles(run.find("all"))


def encryption_cycles(options: BenchOptions) -> int:
    return _cycles(Elf(build(options).elf.read_bytes()), options)


def traces_of_any_bench(options: CaptureOptions) -> TraceSet:
    """Traces that are captured as they are read."""
    return LiveCapture(options)
