"""Recovers the chip's clock from each trace, and leaves one sample a cycle: the cycle's mean."""

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.stats.inputs import Floats
from masklab.traces.base import TraceSet
from masklab.traces.cleaning.base import (
    Changed,
    Fitted,
    Samples,
    noted,
    number,
    require_one_window,
    trial_of,
)
from masklab.traces.numbering import moved

FEWEST_CYCLES = 16
#: In samples. Nearer to two, a clock and its mirror image cannot be told apart.
SHORTEST_PERIOD = 2.2
#: The clock's line must have so many times the power of the spectrum around it.
PROMINENCE = 8
#: The phase at each sample is that of about so many cycles around it.
TRACKED_CYCLES = 12
#: A given period is refined within this part of it.
LEEWAY = 0.05
PHASE_BINS = 16


def _frequency(trial: Floats, period: float | None) -> float:
    """The strongest line of the spectrum, in cycles a sample."""
    from scipy import ndimage, signal

    length = min(trial.shape[1], 1 << 12)
    frequencies, power = signal.welch(trial, nperseg=length, nfft=4 * length, axis=1)
    power = power.mean(axis=0)
    if period:
        is_candidate = np.abs(frequencies * period - 1) < LEEWAY
        return (
            float(frequencies[(power * is_candidate).argmax()])
            if is_candidate.any()
            else 1 / period
        )
    floor = ndimage.median_filter(power, max(len(power) // 16, 65), mode="mirror")
    is_candidate = (power > PROMINENCE * floor) & (frequencies > FEWEST_CYCLES / length)
    is_candidate &= frequencies < 1 / SHORTEST_PERIOD
    if not is_candidate.any():
        raise InputError(
            "No clock shows in the spectrum. Give the samples a cycle, as in 'cycles 8.5'."
        )
    lines = power * is_candidate
    strongest = float(frequencies[lines.argmax()])
    # Both edges of a clock draw current, so its second harmonic may be the stronger.
    at_half = lines * (np.abs(2 * frequencies / strongest - 1) < LEEWAY / 5)
    return float(frequencies[at_half.argmax()]) if at_half.max() > lines.max() / 4 else strongest


def _phasors(traces: Floats, frequency: float) -> NDArray[np.complex128]:
    """At each sample: the clock's strength, and its phase against a steady one."""
    from scipy.ndimage import uniform_filter1d

    nominal, width = frequency * np.arange(traces.shape[1]), round(TRACKED_CYCLES / frequency)
    ripple = traces - uniform_filter1d(traces, round(2 / frequency), axis=1)
    mixed = np.nan_to_num(ripple) * np.exp(-2j * np.pi * nominal)
    for _ in range(2):
        mixed = uniform_filter1d(mixed, width, axis=1, mode="constant")
    return mixed


def _phases(traces: Floats, frequency: float, usual: NDArray[np.complex128]) -> Floats:
    """For each sample, the cycles that have passed. The first is known but for whole ones."""
    # Where a trace is flat, as at an end after alignment, it keeps time with the others.
    angles = np.angle(_phasors(traces, frequency) + usual / 10)
    turns: Floats = np.unwrap(angles, axis=1) / (2 * np.pi)
    return turns + frequency * np.arange(traces.shape[1], dtype=float)


def _quietest_phase(trial: Floats, phases: Floats) -> float:
    """Cycles are cut where the samples vary least, so that no pulse is split."""
    bins = (phases * PHASE_BINS).astype(int).ravel() % PHASE_BINS
    values = (trial - trial.mean(axis=1, keepdims=True)).ravel()
    counts = np.bincount(bins, minlength=PHASE_BINS)
    means, squares = (np.bincount(bins, values**n, PHASE_BINS) / counts.clip(1) for n in (1, 2))
    spreads = np.where(counts > counts.mean() / 2, squares - means**2, np.inf)
    return (int(spreads.argmin()) + 0.5) / PHASE_BINS


def cycles(source: TraceSet, period: str | None = None) -> Fitted:
    require_one_window(source)
    longest = source.samples / FEWEST_CYCLES
    if longest <= SHORTEST_PERIOD:
        raise InputError(f"{source.name} is too short to show a clock.")
    trial = trial_of(source).astype(float)
    frequency = _frequency(
        trial, number(period, "the samples a cycle", SHORTEST_PERIOD, longest) if period else None
    )
    common = _phasors(trial, frequency).mean(axis=0)
    phases = _phases(trial, frequency, common)
    cut = _quietest_phase(trial, phases)
    # Each trace counts its cycles from the edge that is nearest to the usual first one.
    usual = np.angle(np.exp(2j * np.pi * (phases[:, 0] - cut)).mean()) / (2 * np.pi) % 1 - 1
    passed = phases[:, -1] - phases[:, 0]
    step = float((source.samples - 1) / np.median(passed))
    count = int(np.quantile(passed, 0.1) + usual)
    places = np.arange(source.samples)

    def integrated(traces: Samples) -> Samples:
        phases = _phases(traces.astype(float), frequency, common) - cut
        phases -= np.rint(phases[:, :1] - usual)
        # Each sample stands for the half step before it and the half step after.
        totals = traces.cumsum(axis=1, dtype=float) - traces / 2
        means = np.empty((len(traces), count))
        for row, (phase, total) in enumerate(
            zip(np.maximum.accumulate(phases, 1), totals, strict=True)
        ):
            # A cycle that the trace's end cuts off takes the last sample.
            edges = np.interp(np.arange(count + 1), phase, places)
            lengths, sums = np.diff(edges), np.diff(np.interp(edges, places, total))
            means[row] = np.where(lengths > 0, sums / lengths.clip(1e-9), traces[row, -1])
        return means

    def apply(traces: TraceSet) -> TraceSet:
        middle_of_first = (0.5 - usual) * step
        info = noted(moved(traces.info, middle_of_first, step, count), f"cycles {step:.5g}")
        return Changed(traces, integrated, info, count)

    return apply
