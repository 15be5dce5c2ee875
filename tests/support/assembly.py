"""Runs short pieces of assembly on the emulator, under the trigger."""

import struct
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from masklab import _native

FLASH, RAM = 0x08000000, 0x20000000
#: A state is r0 to r12, lr and the APSR, then the memory at which the stack pointer points.
STATE, REGISTER_BYTES, MEMORY_BYTES = RAM + 0x400, 64, 256
STATE_BYTES = REGISTER_BYTES + MEMORY_BYTES
SLOT = 2048
#: CPACR, and what start-up code writes to it.
FPU_ON = 0xE000ED88, 15 << 20
#: The cycles between the trigger's rise and the body.
LEAD_IN = 21
#: And those after it.
LEAD_OUT = 23

FRAME = f"""
    .balign {SLOT}
    .word {STATE}, {FLASH + 9}
    ldr r0, =0x40023830; movs r1, #1; str r1, [r0]
    ldr r0, =0x40020000; mov r1, #1 << 24; str r1, [r0]
    mov r1, #1 << 12; str r1, [r0, #20]
    ldr r0, [sp, #56]; msr APSR_nzcvqg, r0
    pop {{{{r0-r12, lr}}}}
    add sp, #8
    nop; nop
    {{body}}
    nop
    sub sp, #8
    push {{{{r0-r12, lr}}}}
    mrs r0, APSR; str r0, [sp, #56]
    b 9f
    .ltorg
    .balign {SLOT // 2}
9:  nop
    .balignw {SLOT}, 0xbf00
"""
END = FLASH + SLOT // 2


def assemble(bodies):
    """A flash image for each body."""
    source = ".syntax unified\n.thumb\n" + "".join(FRAME.format(body=body) for body in bodies)
    with tempfile.TemporaryDirectory() as folder:
        code, image = Path(folder, "code.o"), Path(folder, "code.bin")
        done = subprocess.run(
            ["arm-none-eabi-as", "-mcpu=cortex-m4", "-mfpu=vfpv4-d16", "-o", code],
            input=source,
            text=True,
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr[:2000]
        subprocess.run(["arm-none-eabi-objcopy", "-Obinary", code, image], check=True)
        content = image.read_bytes()
    assert len(content) == SLOT * len(bodies), "a body is too long"
    return [content[start : start + SLOT] for start in range(0, len(content), SLOT)]


class Outcome(NamedTuple):
    states: np.ndarray
    traces: np.ndarray
    lengths: np.ndarray
    varying_flow: int | None
    varying_address: int | None


def unit_weights(names=_native.COMPONENTS[: _native.BASIC_COMPONENTS]):
    return [(_native.COMPONENTS.index(name), 0, 1.0) for name in names]


def snapshot(flash, weights):
    board = _native.Board(flash, weights=weights, noise=0, seed=0, rng_period=8)
    board.write_peripheral(*FPU_ON)
    parts = [(STATE, STATE_BYTES)]
    return _native.Batch(board, max_cycles=10_000, until=END, input_at=parts, output_at=parts)


def run(flash, states, weights=None, portable=False, samples=400):
    """`weights` names the components that leak; by default those of `transition` do."""
    weights = unit_weights() if weights is None else unit_weights(weights)
    return run_batch(snapshot(flash, weights), states, portable, samples)


def run_batch(batch, states, portable=False, samples=400):
    outputs = np.empty_like(states)
    traces, lengths = np.empty((len(states), samples), np.int16), np.empty(len(states), np.uint64)
    varying = batch.run(
        first_index=0,
        inputs=states,
        outputs=outputs,
        traces=traces,
        lengths=lengths,
        compute=(1, portable),
    )
    return Outcome(outputs, traces, lengths, *varying[:2])


def state(memory=(), **registers):
    words = [registers.get(f"r{index}", 0) for index in range(16)] + list(memory)
    return np.frombuffer(
        struct.pack(f"<{len(words)}I", *words).ljust(STATE_BYTES, b"\0"), np.uint8
    )[None].copy()


def bits_leaked(body, components=None, **registers):
    """One figure for each cycle of the body."""
    outcome = run(assemble([body])[0], state(**registers), components)
    return list(
        outcome.traces[0, LEAD_IN : int(outcome.lengths[0]) - LEAD_OUT] / _native.CODES_PER_BIT
    )
