"""Firmware with a planted fault must give an error that says where."""

import re

import numpy as np
import pytest

from masklab import BenchError
from masklab.bench.emulator import EmulatedBench
from masklab.options import CaptureOptions
from masklab.toolchain.builder import build
from masklab.toolchain.elf import Elf
from support import patched_sources

FILE, PLACE = "pyjamask_masked/pyjamask.c", '    REGION("finalkey");\n'


def capture_with(statement):
    sources = patched_sources(FILE, PLACE, f"{PLACE}    {statement}\n")
    line = sources[FILE].decode().splitlines().index(f"    {statement}") + 1
    options = CaptureOptions.parse(
        {"target": "pyjamask128", "gadget": "v1", "traces": 64, "seed": 1}
    )
    keys, blocks = np.random.default_rng(0).integers(0, 256, (2, 64, 16), np.uint8)
    with pytest.raises(BenchError) as error:
        bench = EmulatedBench(Elf(build(options, sources).elf.read_bytes()), options)
        bench.acquire(
            0,
            options.cipher.transcript(keys, blocks, False),
            np.empty((64, bench.samples), np.int16),
        )
    return str(error.value), line


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ('__asm__ volatile(".inst.w 0xee000f10");', "unknown instruction"),
        ("*(volatile int *)0x30000000 = 1;", "bad write to 0x30000000"),
        ("(void)*(volatile int *)0x40005400;", "bad read of 0x40005400"),
        ('__asm__ volatile("1: b 1b");', "endless loop"),
        (
            'if (rows[0][0] & 1) __asm__ volatile("nop; nop; nop; nop; nop; bl 1f; 1:" ::: "lr");',
            "Control flow depends",
        ),
        ("(void)*(volatile uint32_t *)round_keys[rows[0][0] & 7];", "An address depends"),
    ],
)
def test_the_error_has_address_and_line(statement, cause):
    message, line = capture_with(statement)
    assert cause in message
    assert re.search(rf"0x0800[0-9a-f]{{4}} \({FILE}:{line}\)", message)


def test_a_wrong_ciphertext_is_caught():
    message, _ = capture_with("rows[0][0] ^= (rows[1][0] & 15) == 0;")
    assert "wrong output" in message
