"""What is measured once, before a capture: lengths, gain, and whether batches can be trusted."""

import math
import threading
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from masklab import progress
from masklab.bench.hardware.runner import Batching, Retrying
from masklab.bench.hardware.scope import MISSED_TRIGGER
from masklab.bench.hardware.signal_check import WIRING, pattern
from masklab.bench.protocol import Glitch
from masklab.bench.regions import Span
from masklab.ciphers.base import Transcript
from masklab.errors import BenchError

LENGTH_TRIALS, GAIN_TRIALS, GAIN_STEPS = 8, 8, 10
#: Each takes a run of the board.
TIMED_MARKERS = 200
#: A peak is measured as a part of the way from the middle code to a limit. The rest is room for
#: the peaks of a long campaign.
PEAK_RANGE, WANTED_PEAK = (0.45, 0.7), 0.6
FAINTEST_PEAK = 0.05
#: The Lite aligns plain captures and segments to the trigger in different ways.
MAX_LAG = 3
#: The triggers that end a Lite's or Pro's capture may differ by this many from what is expected.
TRIGGER_DOUBT = 2


def lengths(
    runner: Retrying, work: Transcript, span: Span, modelled: list[int]
) -> tuple[list[int], int]:
    """Each marker's sample, from the trigger's length, and by how much the last one varies."""

    def length(last: int, row: int = 0) -> int:
        runner.retried(
            partial(runner.run, work.rows(slice(row, row + 1)), Span(span.first, last), 1)
        )
        return runner.scope.trigger_samples()

    whole = [length(span.last, row % len(work.sent)) for row in range(LENGTH_TRIALS)]
    if min(whole) <= 0:
        raise BenchError("The scope does not time the trigger. Plug it in again.")
    timed = np.unique(np.linspace(0, span.last - span.first, TIMED_MARKERS).round().astype(int))
    inner = [min(length(span.first + int(at)), max(whole)) for at in timed[1:-1]]
    offsets = np.interp(modelled, np.take(modelled, timed), [0, *inner, max(whole)])
    return offsets.round().astype(int).tolist(), max(whole) - min(whole)


def set_gain(
    runner: Retrying, work: Transcript, span: Span, windows: list[tuple[int, int]]
) -> None:
    scope = runner.scope
    middle = 2 ** (scope.model.bits - 1)
    trials = work.rows(slice(max(GAIN_TRIALS // len(windows), 2)))
    for _ in range(GAIN_STEPS):
        parts = [
            runner.retried(partial(runner.run, trials, span, size, start))
            for start, size in windows
        ]
        peak = max(np.abs(part - middle + 0.5).max() for part in parts) / (middle - 0.5)
        if PEAK_RANGE[0] <= peak <= PEAK_RANGE[1]:
            return
        before = scope.gain_db
        scope.gain_db = before + (-10 if peak == 1 else 20 * math.log10(WANTED_PEAK / peak))
        if scope.gain_db == before:
            break
    if peak == 1 or peak < FAINTEST_PEAK:
        raise BenchError(
            f"The signal {'clips' if peak == 1 else 'is flat'} at {scope.gain_db:.0f} dB of gain. "
            f"{WIRING}"
        )


def _likeness(
    traces: NDArray[np.int16], model: NDArray[np.float64], samples_per_cycle: int
) -> float:
    """The worst trace's correlation with the model, at the lag that suits them all best."""
    ours = pattern(traces.astype(float), samples_per_cycle)
    theirs = pattern(model, samples_per_cycle)
    return max(float((ours @ np.roll(theirs, lag)).min()) for lag in range(-MAX_LAG, MAX_LAG + 1))


def _fewest_triggers(
    attempt: Callable[[int], NDArray[np.int16] | None], expected: int, fewest: int, most: int
) -> tuple[int, NDArray[np.int16]] | None:
    """The count that ends a capture while one fewer does not, and that capture's traces."""
    # The expected count gets a second chance, in case a stray fault spoilt its first.
    for triggers in (expected, *range(expected, most + 1)):
        if (traces := attempt(triggers)) is not None:
            break
    else:
        return None
    while True:
        # Twice, since one fewer must fail by itself and not by a stray fault.
        with_fewer = attempt(triggers - 1)
        if with_fewer is None and (with_fewer := attempt(triggers - 1)) is None:
            return triggers, traces
        if triggers == fewest:
            return None
        triggers, traces = triggers - 1, with_fewer


def batching(
    runner: Retrying, work: Transcript, span: Span, samples: int, samples_per_cycle: int
) -> Batching:
    """Segments, if on this scope a missed trigger shows and they look like plain traces."""
    room, expected = runner.scope.segment_room(samples)
    segments = min(room, len(work.sent))
    is_husky = runner.scope.model.is_husky
    # The package's segment mode for the Lite sets a signal handler, as only the main thread may.
    if segments < 2 or not (is_husky or threading.current_thread() is threading.main_thread()):
        return Batching()

    def attempt(triggers: int) -> NDArray[np.int16] | None:
        try:
            return runner.run(
                work.rows(slice(min(segments, triggers))),
                span,
                samples,
                0,
                Batching(segments, triggers),
            )
        except Glitch as glitch:
            if glitch.kind != MISSED_TRIGGER:
                raise
        runner.recover()
        return None

    expected, doubt = (segments, 0) if is_husky else (expected, TRIGGER_DOUBT)
    found = _fewest_triggers(
        lambda count: runner.retried(partial(attempt, count)),
        expected,
        fewest=max(expected - doubt, segments),
        most=expected + doubt,
    )
    if found:
        triggers, traces = found
        plain = runner.retried(partial(runner.run, work.rows(slice(GAIN_TRIALS)), span, samples))
        model = plain[1::2].mean(axis=0)
        usual = _likeness(plain[::2], model, samples_per_cycle)
        if _likeness(traces, model, samples_per_cycle) > 0.6 * usual:
            return Batching(segments, triggers)
    progress.console.print(
        "Warning: this scope's segments failed their test; taking one trace at a time."
    )
    return Batching()
