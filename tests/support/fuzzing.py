"""Seeded fuzzing of the ELF loader and the decoder. Any error but the expected ones escapes."""

import os
import random
import struct
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np

import masklab
from masklab import _native
from masklab.toolchain.elf import Elf
from masklab.toolchain.listing import Listing
from support.assembly import FPU_ON, unit_weights
from support.own import XOR_ARGUMENTS, target

EDGES = [
    0,
    1,
    0x7FFFFFFF,
    0x80000000,
    0xFFFFFFFF,
    0xFFFFFFFC,
    0x08000000,
    0x20000000,
    0x3F000000,
    1 << 20,
]
RAM = 0x20000000


def _damaged(content, rng):
    elf, damaged = Elf(content), bytearray(content)
    (sections,) = struct.unpack_from("<I", content, 32)
    areas = [(0, 52), (52, 32 * len(elf.segments)), (sections, len(content) - sections)]
    areas += [elf._sections[name] for name in (".symtab", ".strtab", ".debug_line")]
    areas += [(each.offset, each.stored_bytes) for each in elf.segments if each.stored_bytes]
    for _ in range(rng.choice([1, 2, 4, 16])):
        start, size = rng.choice(areas)
        at = start + rng.randrange(size)
        if rng.random() < 0.5:
            damaged[at & ~3 : (at & ~3) + 4] = rng.choice(EDGES).to_bytes(4, "little")
        else:
            damaged[at] = rng.randrange(256)
    return damaged[: rng.randrange(len(damaged))] if rng.random() < 0.03 else damaged


def damaged_elfs(function_elf, image_elf, rounds, seed):
    rng, outcomes = random.Random(seed), Counter()
    common = {"elf": "damaged.elf", "max_cycles": 20_000}
    kinds = [
        (function_elf, target("call.toml", call="branches", **common)),
        (image_elf, target("image.toml", XOR_ARGUMENTS, simpleserial="1.1", **common)),
    ]
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, MASKLAB_CACHE=cache):
        for _ in range(rounds):
            path, name = rng.choice(kinds)
            Path("damaged.elf").write_bytes(_damaged(path.read_bytes(), rng))
            try:
                with masklab.stream(name, traces=3, seed=1) as live:
                    live.read()
                    Listing(live.bench.elf).place(live.bench.region_map.markers[1].address)
                outcomes["ran"] += 1
            except masklab.InputError:
                outcomes["refused"] += 1
            except masklab.BenchError:
                outcomes["failed"] += 1
    return outcomes


def random_code(rounds, seed):
    """Random halfwords, with registers that point at RAM, flash and peripherals or at nothing."""
    rng, outcomes = np.random.default_rng(seed), Counter()
    words = np.array(
        [*EDGES, *[RAM + 256] * 12, RAM + 131069, 0x40020014, 0x50060808, 0xE000E018], "<u4"
    )
    pop_all, window = (
        struct.pack("<2H", 0xE8BD, 0x5FFF),
        ([("visit", 0x0800000C, 1)], [("fall", 0, 1)]),
    )
    for _ in range(rounds):
        halves = rng.integers(0, 1 << 16, 2 * rng.integers(1, 5)).astype("<u2")
        halves[::2] |= rng.choice(np.uint16([0, 0xE800, 0xEC00]), len(halves) // 2)
        halves[1::2] = np.where(rng.random() < 0.3, halves[1::2] & 0xF1FF | 0xA00, halves[1::2])
        flash = struct.pack("<2I", RAM, 0x08000009) + pop_all + halves.tobytes()
        board = _native.Board(flash, weights=unit_weights(), noise=1, seed=0, rng_period=8)
        board.write_peripheral(*FPU_ON)
        batch = _native.Batch(
            board,
            max_cycles=300,
            until=0x08000000 + len(flash),
            input_at=[(RAM, 56)],
            output_at=[],
            window=window,
        )
        inputs = np.tile(rng.choice(words, 14), (3, 1))
        inputs[1, rng.integers(14)] = rng.choice(words)
        inputs, traces = inputs.view(np.uint8), np.empty((3, 40), np.int16)
        try:
            lengths, outputs = np.empty(3, np.uint64), np.empty((3, 0), np.uint8)
            batch.run(
                first_index=0,
                inputs=inputs,
                outputs=outputs,
                traces=traces,
                lengths=lengths,
                compute=(1, False),
            )
            batch.hazards(inputs, bytes([0, 1, 1]))
            outcomes["ran"] += 1
        except _native.Fault:
            outcomes["fault"] += 1
    return outcomes
