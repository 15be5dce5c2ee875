import random

import numpy as np
import pytest
from unicorn import arm_const

from masklab.bench import protocol
from masklab.bench.emulated_board import EmulatedBoard
from masklab.options import BenchOptions
from masklab.toolchain.builder import build
from masklab.toolchain.elf import Elf
from support import assembly, block_vectors, oracle, random_code
from support.assembly import END, FLASH, RAM, STATE, STATE_BYTES
from support.random_code import ALU, COMPUTE, FLOAT, FLOW, MEMORY, SPECIAL

EDGES = [
    0,
    1,
    31,
    32,
    33,
    0x7F,
    0x80,
    0xFF,
    0x100,
    0x7FFF,
    0x8000,
    0x80008000,
    0x7FFF7FFF,
    2**31 - 1,
    2**31,
    2**32 - 1,
    0x3FC00000,
    0x7F800000,
    0x7F800001,
    0xFF800000,
]
LANES = 11


def random_states(rng):
    words = [
        rng.choice(EDGES) if rng.random() < 0.4 else rng.getrandbits(32)
        for _ in range(LANES * STATE_BYTES // 4)
    ]
    return np.array(words, "<u4").view(np.uint8).reshape(LANES, STATE_BYTES)


def unicorn_states(flash, states):
    machine, results = oracle.cortex_m4(flash), []
    for state in states:
        machine.mem_write(STATE, state.tobytes())
        machine.reg_write(arm_const.UC_ARM_REG_SP, STATE)
        machine.emu_start(FLASH + 9, END)
        results.append(machine.mem_read(STATE, STATE_BYTES))
    return np.array(results, np.uint8)


@pytest.mark.parametrize(
    ("templates", "conditional", "stays_in_step"),
    [
        (ALU * 3, ALU, True),
        (ALU + COMPUTE, ALU + COMPUTE, True),
        (FLOAT * 2, ALU, True),
        (ALU + MEMORY, ALU, True),
        (SPECIAL * 4, ALU, True),
        (ALU + FLOW * 3, ALU + COMPUTE, False),
    ],
    ids=["alu", "compute", "float", "memory", "special", "flow"],
)
def test_random_sequences_end_in_unicorns_state(templates, conditional, stays_in_step):
    rng = random.Random(len(templates))
    bodies = random_code.sequences(templates, conditional, rng, rounds=12)
    for body, flash in zip(bodies, assembly.assemble(bodies), strict=True):
        states = random_states(rng)
        vector, portable = (assembly.run(flash, states, portable=path) for path in (False, True))
        alone = assembly.run(flash, states[3:4])
        assert np.array_equal(vector.states, unicorn_states(flash, states)), body
        assert vector.varying_flow is None or not stays_in_step, body
        for name in ("states", "traces", "lengths"):
            assert np.array_equal(getattr(portable, name), getattr(vector, name)), body
            assert np.array_equal(getattr(alone, name), getattr(vector, name)[3:4]), body


def test_the_comparison_notices_one_wrong_flag():
    right, planted = assembly.assemble(["adds r0, r1, r2", "add r0, r1, r2"])
    states = random_states(random.Random(1))
    assert not np.array_equal(assembly.run(planted, states).states, unicorn_states(right, states))


class ScriptedPeripherals:
    """Unicorn has no STM32: every flag reads as ready, and the random words are zero."""

    def __init__(self, machine, script):
        self.machine, self.script, self.sent = machine, list(script), bytearray()
        machine.mem_unmap(0x40020000, 1 << 14)
        for base in (0x40011000, 0x40020000, 0x40023000, 0xE0001000, 0xE000E000):
            machine.mmio_map(base, 0x1000, self.read, base, self.write, base)

    def read(self, machine, offset, size, base):
        if base + offset == 0x40011004:
            return self.script.pop(0)
        return {0x40011000: 0xA0, 0x40023800: 1 << 17 | 1 << 25, 0x40023808: 4}.get(
            base + offset, 0
        )

    def write(self, machine, offset, size, value, base):
        if base + offset == 0x40011004:
            self.sent.append(value)


@pytest.mark.parametrize("decrypt", [False, True])
@pytest.mark.parametrize(("target", "shares"), [("pyjamask128", 2), ("pyjamask96", 5)])
def test_the_whole_firmware_ends_in_unicorns_state(target, shares, decrypt):
    """From reset through a command."""
    options = BenchOptions.parse({"target": target, "shares": shares, "rng": "off"})
    elf = Elf(build(options).elf.read_bytes())
    key, plaintext, ciphertext = block_vectors(target)[0]
    request = protocol.run_cipher(key, ciphertext if decrypt else plaintext, decrypt)
    board = EmulatedBoard(elf, options)
    board.native.send(request.frame())
    board.run(until=elf.symbols["simpleserial_send"])

    machine = oracle.cortex_m4(elf.flash)
    peripherals = ScriptedPeripherals(machine, request.frame())
    machine.reg_write(arm_const.UC_ARM_REG_SP, elf.symbols["stack_top"])
    machine.reg_write(arm_const.UC_ARM_REG_LR, 0xFFFFFFFF)
    machine.emu_start(elf.symbols["reset"] | 1, elf.symbols["simpleserial_send"])

    *registers, flags = board.native.registers
    assert registers == [machine.reg_read(register) for register in oracle.REGISTERS]
    assert flags == machine.reg_read(arm_const.UC_ARM_REG_APSR)
    size = elf.symbols["zeroed_end"] - RAM
    ours, theirs = (
        np.frombuffer(ram, "<u4")
        for ram in (board.native.read_ram(RAM, size), machine.mem_read(RAM, size))
    )
    # The stub has no cycle counter, so the few words that hold its readings differ.
    differing = ours != theirs
    assert not theirs[differing].any() and differing.sum() <= 6
    assert not peripherals.script


@pytest.mark.parametrize("rng", ["polling", "fast"])
def test_masked_runs_end_in_unicorns_state(rng):
    """Unicorn is fed the random words that our generator gave."""
    options = BenchOptions.parse(
        {"target": "pyjamask128", "shares": 3, "rng": rng, "rng_period": 0}
    )
    elf = Elf(build(options).elf.read_bytes())
    board = EmulatedBoard(elf, options)
    board.native.send(protocol.run_cipher(bytes(range(16)), bytes(16), False).frame())
    board.run(until=elf.symbols["cipher_encrypt"])
    size, start = elf.symbols["zeroed_end"] - RAM, board.native.registers
    follower = board.native.copy()

    def read_rng(machine, offset, size, _):
        return 1 if offset == 0x804 else follower.next_random_word()

    machine = oracle.cortex_m4(elf.flash)
    machine.mmio_map(0x50060000, 0x1000, read_rng, None, None, None)
    machine.mem_write(RAM, board.native.read_ram(RAM, size))
    for register, value in zip([*oracle.REGISTERS, arm_const.UC_ARM_REG_APSR], start, strict=True):
        machine.reg_write(register, value)
    machine.emu_start(start[15] | 1, start[14] & ~1)
    board.run(until=start[14] & ~1)

    *registers, flags = board.native.registers
    assert registers == [machine.reg_read(register) for register in oracle.REGISTERS]
    assert flags == machine.reg_read(arm_const.UC_ARM_REG_APSR)
    assert board.native.read_ram(RAM, size) == machine.mem_read(RAM, size)
