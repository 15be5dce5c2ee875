"""Kills a resumed capture again and again, and checks its file each time. Prints the counts.

A program of its own, because it forks: starting Python anew for each kill would take minutes.
"""

import os
import random
import signal
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import masklab
from masklab import progress
from masklab.bench import emulator
from masklab.campaign import sinks

KEEP_TRACES, TRACES, KILLS = sys.argv[1] == "1", 6000, 50
OPTIONS = {"region": "round1.and1", "gadget": "v1", "seed": 9, "traces": TRACES}
# Small batches, each saved, so that most kills strike while a file is being written.
emulator.EmulatedBench.batch_traces = 16
sinks.SAVE_SECONDS = sinks.WORK_PER_SAVE = 0


def capture_until_killed(seconds):
    """Returns the traces that the capture had reported."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:

        @contextmanager
        def bar(title, total, done=0):
            os.write(writing, b"0\n")
            yield lambda done, note: os.write(writing, b"%d\n" % done)

        progress.bar = bar
        try:
            masklab.capture(
                "pyjamask128", "run.h5", resume=True, keep_traces=KEEP_TRACES, **OPTIONS
            )
            signal.pause()
        finally:
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading) as reports:
        early = [reports.readline(), reports.readline()] if seconds > 0 else []
        time.sleep(abs(seconds))
        os.kill(child, signal.SIGKILL)
        was_killed = os.waitpid(child, 0)[1] == signal.SIGKILL
        assert was_killed, "the capture failed"
        return max(map(int, [*early, *reports]), default=0)


def check(whole, reported):
    count = masklab.info("run.h5")["traces"]
    assert count >= reported
    if KEEP_TRACES:
        with masklab.open_traces("run.h5") as traces:
            for name, array in traces.read().arrays().items():
                assert name == "timestamp" or np.array_equal(array, getattr(whole, name)[:count])
    else:
        expected = masklab.TTest()
        expected.update(whole.traces[:count], whole.group[:count])
        assert np.allclose(masklab.tvla("run.h5").t, expected.result())
    return count


with masklab.stream("pyjamask128", **OPTIONS) as live:
    whole = live.read()
rng, checked = random.Random(0), 0
for _ in range(KILLS):
    # A negative time counts from the start, and so also strikes while the file is made or opened.
    reported = capture_until_killed(
        rng.uniform(0, 0.02) if rng.random() < 0.7 else -rng.uniform(0, 0.08)
    )
    if Path("run.h5").exists():
        checked += 1
        if check(whole, reported) > TRACES // 2:
            Path("run.h5").unlink()
    else:
        assert reported == 0
masklab.capture("pyjamask128", "run.h5", resume=True, keep_traces=KEEP_TRACES, **OPTIONS)
assert check(whole, TRACES) == TRACES
assert not list(Path().glob(".*.part"))
print(KILLS, checked)
