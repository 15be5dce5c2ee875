"""The flow graph of Pyjamask-128's first round at 128 hardened shares: its time and memory."""

import resource
import sys
import time

from _goals import Row, report

import masklab
from masklab.flow.graph import export
from masklab.flow.replay import Replay

SECONDS_ALLOWED, MEBIBYTES_ALLOWED = 3, 1024


def main() -> int:
    with masklab.stream("pyjamask128", shares=128, region="round1", traces=2, seed=1) as live:
        replay = Replay(live.info, live.samples, traces=2)
    inputs = replay.inputs(0, replay.runs(0, 2)[0])
    start = time.process_time()
    graph = export(replay.bench, inputs[0], index=0)
    seconds = time.process_time() - start
    # Of the whole process. macOS counts in bytes, and Linux in KiB.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    mebibytes = peak / (1 << (20 if sys.platform == "darwin" else 10))
    task = f"{replay.cycles:,} cycles, {len(graph.terms.word):,} terms"
    holds = bool(graph.evaluate(inputs, range(2)).holds.all())
    figures = {"s": (seconds, SECONDS_ALLOWED), "MiB": (mebibytes, MEBIBYTES_ALLOWED)}
    return max(
        report([Row(task, "portable", used, "the limit", allowed, 1, 1, holds)], unit=unit)
        for unit, (used, allowed) in figures.items()
    )


if __name__ == "__main__":
    sys.exit(main())
