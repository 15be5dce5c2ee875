"""The statistics against SCALib, plain numpy and lascar, on 12-bit codes in int16.

Each figure is a whole analysis, from the first trace to the result. SCALib is given 100,000 x
5,000, numpy the first 5,000 traces, and lascar the first 2,000, as floats and compiled first.
"""

import logging
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import _plain
import h5py
import numpy as np
import scalib.attacks
import scalib.metrics
from _goals import Row, report
from _plain import Array
from _timing import LEVELS, VECTOR_LEVELS, Contest, Job, are_close

import masklab
from masklab.assess.test_suite import TvlaOptions
from masklab.assess.tvla import Assessment
from masklab.interop import load_lascar
from masklab.stats.correlation import ClassCorrelation

TRACES, SAMPLES, PAIRED_SAMPLES = 100_000, 5_000, 500
NUMPY_TRACES, LASCAR_TRACES = 5_000, 2_000
VARIABLES, CLASSES = 32, 16
CPA, SNR = f"CPA, {VARIABLES} × {CLASSES} guesses", f"SNR, {VARIABLES} × {CLASSES} classes"

RNG = np.random.default_rng(0)
CODES = RNG.integers(0, 4096, (TRACES, SAMPLES), np.int16)
PAIRED = np.ascontiguousarray(CODES[:, :PAIRED_SAMPLES])
GROUPS = RNG.integers(0, 2, TRACES, np.uint16)
LABELS = RNG.integers(0, CLASSES, (TRACES, VARIABLES), np.uint16)
WEIGHTS = np.array([value.bit_count() for value in range(CLASSES)], float)
MODELS = WEIGHTS[np.arange(CLASSES)[:, None] ^ np.arange(CLASSES)]
PAIRS = np.array(np.triu_indices(PAIRED_SAMPLES, 1), np.uint32)


def our_t(traces: Array, order: int) -> Array:
    test = masklab.TTest(order)
    test.update(traces, GROUPS[: len(traces)])
    return test.result()[-1]


def our_bivariate_t(traces: Array, batch_traces: int = TRACES) -> Array:
    test, groups = masklab.BivariateTTest(), GROUPS[: len(traces)]
    for start in range(0, len(traces), batch_traces):
        test.update(traces[start : start + batch_traces], groups[start : start + batch_traces])
    return test.result()


def our_cpa(traces: Array) -> list[Array]:
    sums = ClassCorrelation(VARIABLES, CLASSES, SAMPLES)
    sums.update(traces, LABELS[: len(traces)].astype(np.uint8))
    return [sums.result(variable, MODELS) for variable in range(VARIABLES)]


def our_snr(traces: Array) -> Array:
    sums = masklab.SNR(CLASSES)
    sums.update(traces, LABELS[: len(traces)])
    return sums.result()


def fitted(accumulator: Any, traces: Array, labels: Array) -> Any:
    accumulator.fit_u(traces, labels[: len(traces)])
    return accumulator


def against_scalib() -> Iterator[Contest]:
    def t_test(order: int) -> Array:
        return fitted(scalib.metrics.Ttest(order), CODES, GROUPS).get_ttest()[-1]

    def bivariate_t(traces: Array) -> Array:
        return fitted(scalib.metrics.MTtest(2, PAIRS), traces, GROUPS).get_ttest()

    def pairs_agree(ours: Array, theirs: Array) -> bool:
        return are_close(ours[PAIRS[0], PAIRS[1]], theirs)

    models = np.ascontiguousarray(np.broadcast_to(WEIGHTS[:, None], (VARIABLES, CLASSES, SAMPLES)))

    def cpa() -> Array:
        sums = scalib.attacks.Cpa(CLASSES, scalib.attacks.Cpa.Xor)
        return fitted(sums, CODES, LABELS).get_correlation(models)

    def snr() -> Array:
        return fitted(scalib.metrics.SNR(CLASSES), CODES, LABELS).get_snr()

    for order, goal in (1, 6), (2, 4.3), (3, 4.2):
        ours, theirs = partial(our_t, CODES, order), partial(t_test, order)
        yield Contest(f"t, order {order}", ours, "SCALib", theirs, goal)
    for count, turns in (10_000, 3), (TRACES, 2):
        ours, theirs = (partial(run, PAIRED[:count]) for run in (our_bivariate_t, bivariate_t))
        task = f"bivariate t, {count:,} × {PAIRED_SAMPLES}"
        yield Contest(task, ours, "SCALib", theirs, 4, pairs_agree, turns)
    # SCALib divides by the model's spread over all classes, and we by that over the traces.
    nearly = partial(are_close, tolerance=0.02)
    yield Contest(CPA, partial(our_cpa, CODES), "SCALib", cpa, 3, nearly)
    yield Contest(SNR, partial(our_snr, CODES), "SCALib", snr, 2.5)


def against_numpy() -> Iterator[Contest]:
    def contest(task: str, ours: Job, theirs: Job, peer: str = "numpy") -> Contest:
        return Contest(task, ours, peer, theirs, goal=1, turns=2)

    groups, labels = GROUPS[:NUMPY_TRACES], LABELS[:NUMPY_TRACES]
    for traces in CODES[:NUMPY_TRACES], CODES[:NUMPY_TRACES].astype(np.float32):
        for order in (1, 2, 3):
            # numpy would sum float32 in single precision.
            def theirs(traces: Array = traces, order: int = order) -> Array:
                exact = traces if traces.dtype == np.int16 else traces.astype(float)
                return _plain.t_test(exact, groups, order)

            task = f"t, order {order}, {traces.dtype}"
            yield contest(task, partial(our_t, traces, order), theirs)
        correlations = partial(_plain.correlations, traces, labels, MODELS)
        yield contest(f"{CPA}, {traces.dtype}", partial(our_cpa, traces), correlations)
        snr = partial(_plain.snr, traces, labels, CLASSES)
        yield contest(f"{SNR}, {traces.dtype}", partial(our_snr, traces), snr)

    for traces, batch in (PAIRED[:10_000], 2_500), (CODES[:1_500, :1_500], 300):
        task = f"bivariate t, {len(traces):,} × {traces.shape[1]:,}, in batches of {batch:,}"
        streamed = partial(_plain.streamed_bivariate_t, traces, GROUPS[: len(traces)], batch)
        yield contest(task, partial(our_bivariate_t, traces, batch), streamed)
    yield contest(
        f"bivariate t, 10,000 × {PAIRED_SAMPLES}",
        partial(our_bivariate_t, PAIRED[:10_000]),
        partial(_plain.bivariate_t, PAIRED[:10_000], GROUPS[:10_000]),
        peer="numpy, two passes",
    )


def against_lascar() -> Iterator[Contest]:
    """For comparison of speed only: the tests compare lascar's results with ours."""
    lascar, traces = load_lascar(), CODES[:LASCAR_TRACES]

    def contest(task: str, ours: Job, engines: list[Any], values: Array) -> Contest:
        batch = lascar.TraceBatchContainer(traces.astype(float), values[:LASCAR_TRACES])
        session = lascar.Session(batch, engines=engines, progressbar=False)
        session.run(batch_size=LASCAR_TRACES, thread_on_update=False)

        def theirs() -> object:
            for engine in session.engines.values():
                engine.update(batch)
            return [engine.finalize() for engine in engines]

        return Contest(task, ours, "lascar", theirs, None, agree=lambda *_: True, turns=1)

    def select(value: Any, guess: int) -> float:
        return WEIGHTS[value[guess // CLASSES] ^ guess % CLASSES]

    def snr_engine(variable: int) -> Any:
        return lascar.SnrEngine(
            f"snr{variable}", lambda value: value[variable], range(CLASSES), jit=False
        )

    for order in (1, 2, 3):
        engine = lascar.TTestEngine("t", lambda value: value[0], order)
        yield contest(f"t, order {order}", partial(our_t, traces, order), [engine], GROUPS[:, None])
    engine = lascar.CpaEngine("cpa", select, range(VARIABLES * CLASSES))
    yield contest(CPA, partial(our_cpa, traces), [engine], LABELS)
    engines = [snr_engine(variable) for variable in range(VARIABLES)]
    yield contest(SNR, partial(our_snr, traces), engines, LABELS)


def file_against_memory() -> Iterator[Row]:
    def agree(result: Any, t: Array) -> bool:
        return are_close(result.t[0], t)

    with tempfile.TemporaryDirectory() as folder:
        with h5py.File(path := Path(folder, "traces.h5"), "w") as file:
            file["traces"], file["group"] = CODES, GROUPS
        stored, in_memory = partial(masklab.tvla, path), partial(our_t, CODES, 1)
        contest = Contest("TVLA of a cached file", stored, "t in memory", in_memory, 0.5, agree, 5)
        yield from contest.rows(LEVELS[-1:])

        def unchecked() -> Array:
            with masklab.open_traces(path) as traces:
                options = TvlaOptions.parse({})
                test = Assessment("", traces.info, SAMPLES, TRACES, options, has_bench=False)
                test.feed(traces)
                return test.result().t[0]

        peer = "without the checks on rows"
        contest = Contest("TVLA of a cached file", stored, peer, unchecked, 1 / 1.2, agree, 7)
        yield from contest.rows(LEVELS[-1:])


def rows() -> Iterator[Row]:
    for contest in against_scalib():
        yield from contest.rows(VECTOR_LEVELS)
    for contest in against_scalib():
        on_two = contest._replace(task=f"{contest.task}, two threads each", goal=None, turns=1)
        yield from on_two.rows(VECTOR_LEVELS[-1:], threads=2)
    for contest in against_numpy():
        yield from contest.rows(LEVELS)
    for contest in against_lascar():
        yield from contest.rows(LEVELS[-1:])
    yield from file_against_memory()


if __name__ == "__main__":
    logging.disable(logging.INFO)
    sys.exit(report(rows()))
