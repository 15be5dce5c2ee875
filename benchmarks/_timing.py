"""Times masklab at each level of vector instructions against a peer, in the same run."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scalib.config
from _goals import Row
from threadpoolctl import threadpool_limits

from masklab import compute

LEVELS = compute.host_simd_levels()
#: The goals against SCALib and Unicorn hold for these. SCALib does not run without AVX2.
VECTOR_LEVELS = LEVELS[1:]

Job = Callable[[], Any]


class Timed(NamedTuple):
    seconds: float
    result: Any


def at_level(level: str, job: Job) -> Job:
    def run() -> Any:
        os.environ.pop("MASKLAB_PORTABLE", None)
        os.environ["MASKLAB_SIMD"] = level
        return job()

    return run


def best_times(jobs: Sequence[Job], turns: int, threads: int = 1) -> list[Timed]:
    """The jobs take turns and each keeps its best time, so that a busy machine slows them alike.

    On one thread that is CPU time, and on more it is the time on the clock.
    """
    os.environ["MASKLAB_THREADS"] = str(threads)
    clock = time.process_time if threads == 1 else time.perf_counter
    best = [Timed(np.inf, None)] * len(jobs)
    with (
        threadpool_limits(threads),
        scalib.config.Config(n_threads=threads, show_progress=False).activate(),
    ):
        for _ in range(turns):
            for index, job in enumerate(jobs):
                start = clock()
                result = job()
                best[index] = Timed(min(best[index].seconds, clock() - start), result)
    return best


def are_close(ours: Any, theirs: Any, tolerance: float = 1e-6) -> bool:
    """Within this part of the peer's largest figure."""
    if np.shape(ours) != np.shape(theirs):
        return False
    return bool(np.abs(np.subtract(ours, theirs)).max() <= tolerance * np.abs(theirs).max())


class Contest(NamedTuple):
    task: str
    ours: Job
    peer: str
    theirs: Job
    goal: float | None
    #: Takes our result and the peer's.
    agree: Callable[[Any, Any], bool] = are_close
    turns: int = 3

    def rows(self, levels: Sequence[str], threads: int = 1) -> Iterator[Row]:
        """The floor is a third of the goal."""
        if not levels:
            return
        jobs = [self.theirs, *(at_level(level, self.ours) for level in levels)]
        theirs, *at_each_level = best_times(jobs, self.turns, threads)
        for level, ours in zip(levels, at_each_level, strict=True):
            yield Row(
                self.task,
                level,
                ours.seconds,
                self.peer,
                theirs.seconds,
                self.goal,
                floor=None if self.goal is None else self.goal / 3,
                is_correct=self.agree(ours.result, theirs.result),
            )
