"""Where firmware runs."""

from masklab.bench.base import Bench
from masklab.bench.emulator import EmulatedBench
from masklab.options import CaptureOptions
from masklab.toolchain.builder import build


def make_bench(options: CaptureOptions) -> Bench:
    return EmulatedBench(build(options), options)
