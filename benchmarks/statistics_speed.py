"""The statistics against SCALib and lascar: 12-bit codes in int16, 100,000 x 5,000.

Each figure is a whole analysis, from the first trace to the result. The contenders take turns,
and each keeps its best time. lascar is given the first 2,000 traces, as floats, compiled first.
"""

import logging
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import scalib.attacks
import scalib.config
import scalib.metrics
from threadpoolctl import threadpool_limits

import masklab
from masklab.interop import load_lascar
from masklab.stats.correlation import ClassCorrelation

TRACES, SAMPLES, PAIRED_SAMPLES, LASCAR_TRACES = 100_000, 5_000, 500, 2_000
VARIABLES, CLASSES, TURNS = 32, 16, 3
Job = Callable[[], object]

RNG = np.random.default_rng(0)
CODES = RNG.integers(0, 4096, (TRACES, SAMPLES), np.int16)
PAIRED = np.ascontiguousarray(CODES[:, :PAIRED_SAMPLES])
GROUPS = RNG.integers(0, 2, TRACES, np.uint16)
LABELS = RNG.integers(0, CLASSES, (TRACES, VARIABLES), np.uint16)
WEIGHTS = np.array([value.bit_count() for value in range(CLASSES)], float)


class Task(NamedTuple):
    name: str
    target: float
    ours: Job
    scalib: Job
    lascar: Job | None


def fed(accumulator: Any, traces: Any, labels: Any) -> Any:
    (getattr(accumulator, "fit_u", None) or accumulator.update)(traces, labels)
    return accumulator


def our_cpa() -> object:
    sums = fed(ClassCorrelation(VARIABLES, CLASSES, SAMPLES), CODES, LABELS.astype(np.uint8))
    models = WEIGHTS[np.arange(CLASSES)[:, None] ^ np.arange(CLASSES)]
    return [sums.result(variable, models) for variable in range(VARIABLES)]


def lascar_job(engines: list[Any], values: Any) -> Job:
    lascar = load_lascar()
    batch = lascar.TraceBatchContainer(CODES[:LASCAR_TRACES].astype(float), values[:LASCAR_TRACES])
    session = lascar.Session(batch, engines=engines, progressbar=False)
    session.run(batch_size=LASCAR_TRACES, thread_on_update=False)

    def run() -> object:
        for engine in session.engines.values():
            engine.update(batch)
        return [engine.finalize() for engine in engines]

    return run


def tasks() -> list[Task]:
    lascar, pairs = load_lascar(), np.array(np.triu_indices(PAIRED_SAMPLES, 1), np.uint32)
    models = np.ascontiguousarray(np.broadcast_to(WEIGHTS[:, None], (VARIABLES, CLASSES, SAMPLES)))

    def t_test(order: int, target: float) -> Task:
        engine = lascar.TTestEngine("t", lambda value: value[0], order)
        return Task(
            f"t, order {order}",
            target,
            lambda: fed(masklab.TTest(order), CODES, GROUPS).result(),
            lambda: fed(scalib.metrics.Ttest(order), CODES, GROUPS).get_ttest(),
            lascar_job([engine], GROUPS[:, None]),
        )

    def select(value: Any, guess: int) -> float:
        return WEIGHTS[value[guess // CLASSES] ^ guess % CLASSES]

    def snr_engine(variable: int) -> Any:
        return lascar.SnrEngine(
            f"snr{variable}", lambda value: value[variable], range(CLASSES), jit=False
        )

    return [
        t_test(1, 6),
        t_test(2, 3),
        t_test(3, 3),
        Task(
            f"bivariate t, {PAIRED_SAMPLES} samples",
            4,
            lambda: fed(masklab.BivariateTTest(), PAIRED, GROUPS).result(),
            lambda: fed(scalib.metrics.MTtest(2, pairs), PAIRED, GROUPS).get_ttest(),
            None,
        ),
        Task(
            f"CPA, {VARIABLES} x {CLASSES} guesses",
            3,
            our_cpa,
            lambda: fed(
                scalib.attacks.Cpa(CLASSES, scalib.attacks.Cpa.Xor), CODES, LABELS
            ).get_correlation(models),
            lascar_job([lascar.CpaEngine("cpa", select, range(VARIABLES * CLASSES))], LABELS),
        ),
        Task(
            f"SNR, {VARIABLES} x {CLASSES} classes",
            2,
            lambda: fed(masklab.SNR(CLASSES), CODES, LABELS).result(),
            lambda: fed(scalib.metrics.SNR(CLASSES), CODES, LABELS).get_snr(),
            lascar_job([snr_engine(variable) for variable in range(VARIABLES)], LABELS),
        ),
    ]


def best_seconds(jobs: list[Job], threads: int, turns: int = TURNS) -> list[float]:
    os.environ["MASKLAB_THREADS"] = str(threads)
    best = [np.inf] * len(jobs)
    with (
        threadpool_limits(threads),
        scalib.config.Config(n_threads=threads, show_progress=False).activate(),
    ):
        for _ in range(turns):
            for index, job in enumerate(jobs):
                start = time.perf_counter()
                job()
                best[index] = min(best[index], time.perf_counter() - start)
    return best


def file_against_memory() -> float:
    with tempfile.TemporaryDirectory() as folder:
        with h5py.File(path := Path(folder, "traces.h5"), "w") as file:
            file["traces"], file["group"] = CODES, GROUPS
        stored, in_memory = best_seconds(
            [lambda: masklab.tvla(path), lambda: fed(masklab.TTest(), CODES, GROUPS).result()], 1, 5
        )
    return in_memory / stored


def main() -> int:
    print(
        "| Task | masklab, s | SCALib, s | Times SCALib | Target | Two threads each | Times "
        "lascar |"
    )
    print("|---|---|---|---|---|---|---|")
    missed = False
    logging.disable(logging.INFO)
    for task in tasks():
        ours, theirs = best_seconds([task.ours, task.scalib], threads=1)
        ours_on_two, theirs_on_two = best_seconds([task.ours, task.scalib], threads=2, turns=2)
        slowest = (
            best_seconds([task.lascar], 1, 1)[0] * TRACES / LASCAR_TRACES if task.lascar else np.nan
        )
        missed |= theirs < task.target * ours
        print(
            f"| {task.name} | {ours:.3f} | {theirs:.2f} | {theirs / ours:.1f} | {task.target} "
            f"| {theirs_on_two / ours_on_two:.1f} | {slowest / ours:.0f} |".replace("nan", "-")
        )
    ratio = file_against_memory()
    missed |= ratio < 0.5
    print(f"\nTVLA from a cached file runs at {ratio:.2f} of the speed from memory (target 0.5).")
    print("A target was MISSED." * missed)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
