"""Instructions a second on one core: masklab, Unicorn and rainbow, on the same ELF.

masklab records every cycle of region `all`, with transitions and noise. Unicorn has no hooks and
sees the RNG as RAM. rainbow records the Hamming distance of registers, without noise. The three
take turns, and each keeps its best time, so that a busy machine slows them alike.
"""

import os
import struct
import sys
import time
from collections.abc import Callable

import numpy as np
from rainbow import HammingDistance, TraceConfig
from rainbow.generics import rainbow_cortexm
from unicorn import UC_ARCH_ARM, UC_MODE_MCLASS, UC_MODE_THUMB, Uc, arm_const

from masklab import _native
from masklab.bench.emulator import EmulatedBench
from masklab.options import CaptureOptions
from masklab.toolchain.builder import build
from masklab.toolchain.elf import FLASH_BASE, Elf

TARGETS = {2: 2.0, 128: 1.5}
TURNS = 7
RAINBOW_INSTRUCTIONS = 20_000
RETURN = FLASH_BASE + 0x80000

#: Runs once, and returns the instructions that it ran.
Runner = Callable[[], int]


def instructions(bench: EmulatedBench) -> int:
    return bench.survey.markers[-1].instructions - bench.survey.markers[0].instructions


def masklab_runner(bench: EmulatedBench, count: int) -> Runner:
    rng = np.random.default_rng(1)
    keys, blocks = rng.integers(0, 256, (2, count, 16), dtype=np.uint8)
    runs = bench.options.cipher.transcript(keys, blocks, decrypt=False)
    traces = np.ones((count, bench.samples), np.int16)

    def run() -> int:
        bench.acquire(0, runs, traces)
        return count * instructions(bench)

    return run


def prepare(unicorn: Uc, bench: EmulatedBench) -> Callable[[], int]:
    """Maps the ELF. The function returned readies a call of the cipher, and gives its address."""
    symbols = bench.elf.symbols
    mapped = list(unicorn.mem_regions())
    for start, size in (FLASH_BASE, 1 << 20), (0x20000000, 1 << 17), (0x50060000, 1 << 12):
        if not any(low <= start <= high for low, high, _ in mapped):
            unicorn.mem_map(start, size)
    unicorn.mem_write(FLASH_BASE, bench.elf.flash)
    unicorn.mem_write(0x50060804, struct.pack("<II", 1, 0x9E3779B9))
    unicorn.mem_write(symbols["region"], struct.pack("<III", 0, 0, 0x50060000))
    unicorn.mem_write(symbols["region_stop_position"], struct.pack("<I", 2**31 - 1))

    def ready() -> int:
        unicorn.reg_write(arm_const.UC_ARM_REG_SP, symbols["stack_top"])
        unicorn.reg_write(arm_const.UC_ARM_REG_LR, RETURN | 1)
        return symbols["cipher_encrypt"] | 1

    return ready


def unicorn_runner(bench: EmulatedBench) -> Runner:
    unicorn = Uc(UC_ARCH_ARM, UC_MODE_THUMB | UC_MODE_MCLASS)
    ready = prepare(unicorn, bench)
    calls = max(1, 20_000_000 // instructions(bench))

    def run() -> int:
        for _ in range(calls):
            unicorn.emu_start(ready(), RETURN)
        return calls * instructions(bench)

    return run


def rainbow_runner(bench: EmulatedBench) -> Runner:
    device = rainbow_cortexm(trace_config=TraceConfig(register=HammingDistance()))
    device.load(str(build(bench.options).elf), typ=".elf")
    device.setup()
    ready = prepare(device.emu, bench)
    count = min(RAINBOW_INSTRUCTIONS, instructions(bench))

    def run() -> int:
        device.trace = []
        device.start(ready(), RETURN, count=count)
        assert len(device.trace) > count / 2
        return count

    return run


def best_rates(runners: list[Runner]) -> list[float]:
    rates = [0.0] * len(runners)
    for _ in range(TURNS):
        for index, run in enumerate(runners):
            start = time.perf_counter()
            rates[index] = max(rates[index], run() / (time.perf_counter() - start))
    return rates


def main() -> int:
    os.environ["MASKLAB_THREADS"] = "1"
    print("| Shares | masklab | Unicorn | rainbow | Times Unicorn | Target | Times rainbow |")
    print("|---|---|---|---|---|---|---|")
    missed = False
    for shares, target in TARGETS.items():
        options = CaptureOptions.parse(
            {"target": "pyjamask128", "shares": shares, "gadget": "v1", "traces": 1, "seed": 1}
        )
        bench = EmulatedBench(Elf(build(options).elf.read_bytes()), options)
        count = _native.LANES * (32 if shares == 2 else 1)
        runners = [masklab_runner(bench, count), unicorn_runner(bench), rainbow_runner(bench)]
        ours, unicorn, rainbow = best_rates(runners)
        missed |= ours < target * unicorn
        print(
            f"| {shares} | {ours / 1e6:.0f} | {unicorn / 1e6:.0f} | {rainbow / 1e6:.3f} "
            f"| {ours / unicorn:.2f} | {target} | {ours / rainbow:,.0f} |"
        )
    print("\nIn millions of instructions a second." + (" A target was MISSED." if missed else ""))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
