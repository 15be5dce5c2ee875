"""Where firmware runs."""

from masklab.bench.base import Bench
from masklab.bench.emulator import EmulatedBench
from masklab.bench.hardware.bench import ScopeBench
from masklab.bench.hardware.image_bench import ImageScopeBench
from masklab.options import CaptureOptions
from masklab.targets import Access
from masklab.toolchain.builder import Firmware
from masklab.toolchain.elf import Elf


def make_bench(firmware: Firmware, options: CaptureOptions) -> Bench:
    if options.bench == "emulator":
        return EmulatedBench(Elf(firmware.elf.read_bytes()), options)
    if options.resolved_target.access is Access.SERIAL:
        return ImageScopeBench(firmware, options)
    return ScopeBench(firmware, options)
