"""`masklab run quickstart` from start to exit, on two threads and with at most AVX2.

It runs twice and keeps the better time, so the firmware is cached.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from _goals import Row, report

from masklab import compute

GOAL_SECONDS, FLOOR_SECONDS = 45, 135
#: The first two runs have one share, and so no masks.
UNMASKED_RUNS = 2


def run_once(level: str) -> tuple[float, bool]:
    """The time on the clock, and whether the unmasked runs leaked and gave their key."""
    settings = {"MASKLAB_SIMD": level, "MASKLAB_PORTABLE": "0", "MASKLAB_THREADS": "2"}
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "masklab", "run", "quickstart", "--json", "--out", folder]
        start = time.perf_counter()
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"The quickstart failed:\n{done.stderr}")
    unmasked = json.loads(done.stdout)["runs"][:UNMASKED_RUNS]
    return seconds, all(
        run["tvla"]["verdict"] == "leak" and run["cpa"]["verified"] for run in unmasked
    )


def rows() -> Iterator[Row]:
    level = "avx2" if "avx2" in compute.host_simd_levels() else "portable"
    times, checks = zip(run_once(level), run_once(level), strict=True)
    yield Row(
        "masklab run quickstart",
        level,
        min(times),
        "the time allowed",
        GOAL_SECONDS,
        goal=1,
        floor=GOAL_SECONDS / FLOOR_SECONDS,
        is_correct=all(checks),
    )


if __name__ == "__main__":
    sys.exit(report(rows()))
