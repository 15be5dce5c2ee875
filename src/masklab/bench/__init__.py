"""Where firmware runs."""

from masklab.bench.base import Bench
from masklab.bench.emulator import EmulatedBench
from masklab.bench.hardware.bench import ScopeBench
from masklab.options import CaptureOptions
from masklab.toolchain.builder import build


def make_bench(options: CaptureOptions) -> Bench:
    benches = {"emulator": EmulatedBench, "chipwhisperer": ScopeBench}
    return benches[options.bench](build(options), options)
