"""Times captures of code that draws its masks by rejection, against the same code without it."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from _goals import Row, report
from _timing import LEVELS, Job, at_level, best_times

import masklab

TRACES, TURNS = 4096, 5
SOURCE = """#include <stdint.h>
uint32_t rng_word(void);
void f(uint32_t x[2]) {
    for (int i = 0; i < 64; i++) {
        uint32_t r;
        do r = rng_word() & 4095; while (r >= BOUND);
        for (int j = 0; j < WORK; j++) {
            r = r * 5 ^ r >> 3;
            *(volatile uint32_t *)x ^= r;
            ((volatile uint32_t *)x)[1] ^= r;
        }
    }
}"""
TARGET = """sources = ["f.c"]
call = "f"
argument = [{ role = "plaintext", bytes = 4, shares = 2 }]"""


def capture(target: Path, bound: int, work: int) -> Job:
    """It tells whether the outputs were right."""
    traces = masklab.stream(target, cflags=f"-DBOUND={bound} -DWORK={work}", traces=TRACES, seed=1)
    return lambda: all(np.all(b.plaintext == b.ciphertext) for b in traces.batches())


def rows(folder: Path) -> Iterator[Row]:
    (folder / "f.c").write_text(SOURCE)
    (target := folder / "f.toml").write_text(TARGET)
    for work in 1, 8, 64:
        jobs = capture(target, 3329, work), capture(target, 4096, work)
        for level in LEVELS:
            rejecting, constant = best_times([at_level(level, job) for job in jobs], TURNS)
            task, is_right = (
                f"{work} refresh{'es' * (work > 1)} for each draw",
                rejecting.result and constant.result,
            )
            yield Row(
                task,
                level,
                rejecting.seconds,
                "constant time",
                constant.seconds,
                0.5,
                0.05,
                is_right,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(report(rows(Path(scratch))))
