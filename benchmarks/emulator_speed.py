"""The time of an instruction on one core: masklab, Unicorn and rainbow, on the same ELF.

masklab records every cycle of region `all`, with transitions and noise. Unicorn has no hooks and
sees the RNG as RAM. rainbow records the Hamming distance of registers, without noise. masklab
checks each run's output against the cipher's reference, and every level must give the same samples.

The last rows take the way of users' firmware: the same cipher called through a target file or
booted as an image, and code that branches apart in every trace.
"""

import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from _goals import Row, report
from _timing import LEVELS, at_level, best_times
from numpy.typing import NDArray
from rainbow import HammingDistance, TraceConfig
from rainbow.generics import rainbow_cortexm
from unicorn import UC_ARCH_ARM, UC_MODE_MCLASS, UC_MODE_THUMB, Uc, arm_const

from masklab import _native
from masklab.bench.emulator import EmulatedBench
from masklab.chip import CHIP
from masklab.options import BuildOptions, CaptureOptions
from masklab.toolchain.builder import build
from masklab.toolchain.elf import Elf
from masklab.toolchain.tools import COMPILER

TURNS = 4
RAINBOW_INSTRUCTIONS = 20_000
#: The portable level's floor, as a part of that of the others.
PORTABLE_SHARE = 1 / 3
RETURN, STACK_TOP = CHIP.flash.base + 0x80000, 0x28008000

#: Runs once, and returns the instructions that it ran.
Runner = Callable[[], int]

CALL = """
elf = "{elf}"
call = "{function}"
argument = [{arguments}]
"""
IN_GLOBALS = """
{ role = "key", bytes = 16, shares = 2, symbol = "cipher_key" },
{ role = "plaintext", bytes = 16, shares = 2, symbol = "cipher_block" },
{ role = "integer", value = 0, name = "zero" },
"""
IMAGE = """
elf = "{elf}"
simpleserial = "2.1"
argument = [{{ role = "key", bytes = 16 }}, {{ role = "plaintext", bytes = 16 }}]
"""
BRANCHY = """
void walk(unsigned *x) {
    for (unsigned step = 0; step < 2000; step++)
        if (*x & 64) *(volatile unsigned *)x = *x * 2891336453u + 1;
        else for (unsigned i = *x >> 30; i < 4; i++) *(volatile unsigned *)x = *x * 5 + 77;
}
"""


class Case(NamedTuple):
    name: str
    options: dict[str, object]
    function: str
    traces: int
    #: Times the peer's speed, with vector instructions. The portable level has no goal.
    goal: float
    floor: float
    peer: str = "Unicorn"


def instructions(bench: EmulatedBench) -> int:
    return bench.region_map.markers[-1].instructions - bench.region_map.markers[0].instructions


def masklab_runner(bench: EmulatedBench, traces: NDArray[np.int16]) -> Runner:
    count = len(traces)
    rng = np.random.default_rng(1)
    cipher = bench.options.cipher
    keys, blocks = (
        rng.integers(0, 256, (count, size), np.uint8)
        for size in (cipher.key_bytes, cipher.block_bytes)
    )
    runs = cipher.transcript(keys, blocks, decrypt=False)

    def run() -> int:
        bench.acquire(0, runs, traces)
        return count * instructions(bench)

    return run


def prepare(unicorn: Uc, bench: EmulatedBench, function: str) -> Callable[[], int]:
    """Maps the ELF. The function returned readies a call of the cipher, and gives its address."""
    symbols = bench.elf.symbols
    mapped = list(unicorn.mem_regions())
    stack = STACK_TOP - (1 << 15), 1 << 16
    for start, size in (
        (CHIP.flash.base, 1 << 20),
        (0x20000000, 1 << 17),
        (0x50060000, 1 << 12),
        stack,
    ):
        if not any(low <= start <= high for low, high, _ in mapped):
            unicorn.mem_map(start, size)
    unicorn.mem_write(CHIP.flash.base, bench.elf.flash)
    unicorn.mem_write(0x50060804, struct.pack("<II", 1, 0x9E3779B9))
    if "region" in symbols:
        unicorn.mem_write(symbols["region"], struct.pack("<III", 0, 0, 0x50060000))
        unicorn.mem_write(symbols["region_stop_position"], struct.pack("<I", 2**31 - 1))

    def ready() -> int:
        unicorn.mem_write(STACK_TOP, bytes(range(4)))
        for register in (arm_const.UC_ARM_REG_SP, arm_const.UC_ARM_REG_R0):
            unicorn.reg_write(register, STACK_TOP)
        unicorn.reg_write(arm_const.UC_ARM_REG_LR, RETURN | 1)
        return symbols[function] | 1

    return ready


def unicorn_runner(bench: EmulatedBench, function: str) -> Runner:
    unicorn = Uc(UC_ARCH_ARM, UC_MODE_THUMB | UC_MODE_MCLASS)
    ready = prepare(unicorn, bench, function)
    calls = max(1, 20_000_000 // instructions(bench))

    def run() -> int:
        for _ in range(calls):
            unicorn.emu_start(ready(), RETURN)
        return calls * instructions(bench)

    return run


def rainbow_runner(bench: EmulatedBench, function: str) -> Runner:
    device = rainbow_cortexm(trace_config=TraceConfig(register=HammingDistance()))
    device.load(str(build(bench.options).elf), typ=".elf")
    device.setup()
    ready = prepare(device.emu, bench, function)
    count = min(RAINBOW_INSTRUCTIONS, instructions(bench))

    def run() -> int:
        device.trace = []
        device.start(ready(), RETURN, count=count)
        assert len(device.trace) > count / 2
        return count

    return run


def cases(folder: Path) -> Iterator[Case]:
    def target_file(text: str, **parts: object) -> dict[str, object]:
        (folder / "target.toml").write_text(text.format(**parts))
        return {"target": str(folder / "target.toml")}

    ours: dict[str, object] = {"target": "pyjamask128", "gadget": "v1"}
    cipher, many = "cipher_encrypt", 32 * _native.LANES
    yield Case("ours, 2 shares", ours, cipher, many, goal=2, floor=0.6)
    yield Case(
        "ours, 128 shares", ours | {"shares": 128}, cipher, _native.LANES, goal=1.5, floor=0.5
    )

    elf = build(BuildOptions.parse(ours)).elf
    call = target_file(CALL, elf=elf, function="operation_run(zero, zero)", arguments=IN_GLOBALS)
    yield Case("a function, 2 shares", call, cipher, many, goal=2, floor=0.6)
    yield Case("an image, 2 shares", target_file(IMAGE, elf=elf), cipher, many, goal=1.5, floor=0.5)
    image = target_file(IMAGE, elf=build(BuildOptions.parse(ours | {"shares": 128})).elf)
    yield Case("an image, 128 shares", image, cipher, _native.LANES, goal=1.5, floor=0.5)

    link = ["-nostdlib", "-Wl,-e,walk,-Ttext=0x08000000", "-o", str(folder / "walk.elf")]
    compiler = [COMPILER, "-mthumb", "-mcpu=cortex-m4", "-O2", "-xc", "-", *link]
    subprocess.run(compiler, input=BRANCHY, text=True, check=True)
    word = '{ role = "plaintext", bytes = 4 }'
    walk = target_file(CALL, elf="walk.elf", function="walk", arguments=word)
    yield Case(
        "branching apart", walk, "walk", 4 * _native.LANES, goal=100, floor=30, peer="rainbow"
    )


def case_rows(case: Case) -> Iterator[Row]:
    options = CaptureOptions.parse(case.options | {"traces": 1, "seed": 1})
    bench = EmulatedBench(Elf(build(options).elf.read_bytes()), options)
    traces = {level: np.ones((case.traces, bench.samples), np.int16) for level in LEVELS}
    runners = {level: at_level(level, masklab_runner(bench, traces[level])) for level in LEVELS}
    peer_runner = {"Unicorn": unicorn_runner, "rainbow": rainbow_runner}[case.peer]
    runners[case.peer] = peer_runner(bench, case.function)
    timed = zip(runners, best_times(list(runners.values()), TURNS), strict=True)
    nanoseconds = {name: 1e9 * seconds / count for name, (seconds, count) in timed}
    for level in LEVELS:
        is_portable = level == "portable"
        yield Row(
            case.name,
            level,
            nanoseconds[level],
            case.peer,
            nanoseconds[case.peer],
            goal=None if is_portable else case.goal,
            floor=case.floor * PORTABLE_SHARE if is_portable else case.floor,
            is_correct=np.array_equal(traces[level], traces["portable"]),
        )


def model_rows(leakage: str, goal: float | None) -> Iterator[Row]:
    """Against the default model, at the same level."""
    benches = []
    for name in leakage, "transition":
        given = {"target": "pyjamask128", "gadget": "v1", "leakage": name, "traces": 1, "seed": 1}
        options = CaptureOptions.parse(given)
        benches.append(EmulatedBench(Elf(build(options).elf.read_bytes()), options))
    portable = None
    for level in LEVELS:
        traces = [np.ones((8 * _native.LANES, bench.samples), np.int16) for bench in benches]
        runners = [at_level(level, runner) for runner in map(masklab_runner, benches, traces)]
        ours, default = (1e9 * seconds / count for seconds, count in best_times(runners, TURNS))
        portable = traces[0] if portable is None else portable
        is_correct = np.array_equal(traces[0], portable)
        yield Row(
            f"--leakage {leakage}", level, ours, "transition", default, goal, 0.08, is_correct
        )


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for case in cases(Path(folder)):
            yield from case_rows(case)
    yield from model_rows("strict", None)
    yield from model_rows("stm32f303", 0.25)


if __name__ == "__main__":
    sys.exit(report(rows(), unit="ns an instruction"))
