"""Traces and cycle counts of a firmware that is built for the purpose, with no file behind them."""

from typing import NamedTuple

from masklab.bench.entries import make_entry
from masklab.bench.regions import Span, find_regions
from masklab.flow.replay import Replay
from masklab.options import BenchOptions, CaptureOptions
from masklab.toolchain.builder import build
from masklab.toolchain.elf import Elf
from masklab.traces.base import TraceSet
from masklab.traces.live import LiveCapture


class RunCycles(NamedTuple):
    whole: int
    #: From the start of the run to the end of a region.
    to_region_end: int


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


def encryption_cycles(options: BenchOptions, region: str) -> RunCycles:
    entry = make_entry(Elf(build(options).elf.read_bytes()), options)
    run = find_regions(entry, decrypt=False)
    return RunCycles(run.cycles(run.find("all")), run.cycles(Span(0, run.find(region).last)))
