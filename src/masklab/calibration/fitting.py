"""From a recording to a model, and to how well that predicts what it was not fitted to."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.calibration import regression
from masklab.calibration.alignment import Alignment, align, memory
from masklab.calibration.recording import Recording
from masklab.calibration.regression import PLACES, Fit, Moments
from masklab.flow.response import PULSE_CYCLES
from masklab.stats.inputs import Floats, Singles

#: The code is cut into so many stretches, each of which is held out once.
FOLDS = 6
RIDGES = (1e-6, 2e-2)
#: A fit that explains less by this part is as good, and wins if it is simpler.
AS_GOOD = 0.002
#: The noise is that of this part of the cycles, in which least is left unexplained.
QUIET = 0.25
MOST_DECAY = 0.98


class Comparison(NamedTuple):
    """Both are cycles x held-out traces x the samples of a cycle."""

    measured: Singles
    predicted: Singles
    #: The sample of the traces at which those start.
    first_sample: int

    @property
    def r2(self) -> float:
        return 1 - float(
            np.square(self.measured - self.predicted).sum() / np.square(self.measured).sum()
        )

    def noise(self) -> tuple[float, float, float]:
        """Its deviation, correlation and decay. What the model misses of the signal is no noise,
        and would make simulated firmware look safer. So only the quietest cycles count."""
        errors, per_cycle = self.measured - self.predicted, self.measured.shape[2]
        far = max(per_cycle, 2)
        # One half of the traces picks the cycles, so that chance does not make them look quiet.
        order = np.square(errors[: -far // per_cycle - 1, ::2]).mean(axis=(1, 2)).argsort()
        quiet = order[: int(QUIET * len(order)) + 1]
        samples = (per_cycle * quiet[:, None] + np.arange(per_cycle)).ravel()
        rows = errors[:, 1::2].swapaxes(0, 1).reshape(errors.shape[1] // 2, -1)
        variance, near, distant = (
            float(np.mean(rows[:, samples] * rows[:, samples + lag])) for lag in (0, 1, far)
        )
        correlation = near / max(variance, 1e-30)
        is_coloured = correlation > 0.05 and distant > 0
        decay = min((distant / near) ** (1 / (far - 1)), MOST_DECAY) if is_coloured else 0.0
        return (
            variance**0.5,
            float(np.clip(correlation, decay / 2 - 0.49, decay / 2 + 0.49)),
            decay,
        )


class Outcome(NamedTuple):
    alignment: Alignment
    fit: Fit
    #: The sample at which the pulse of the first cycle's undelayed terms starts.
    lag: int
    comparison: Comparison
    r2_of_code: float | None


def _folds(
    recording: Recording, alignment: Alignment, cycles: NDArray[np.intp]
) -> NDArray[np.intp]:
    """For each of the chip's `cycles`. An instruction is in one fold, however often it runs."""
    emulated = np.searchsorted(np.maximum.accumulate(alignment.cycles), cycles - (PLACES - 1))
    _, firsts, instructions, counts = np.unique(
        recording.addresses[emulated], return_index=True, return_inverse=True, return_counts=True
    )
    order, earlier = firsts.argsort(), np.empty(len(firsts), np.intp)
    earlier[order] = counts[order].cumsum() - counts[order]
    return (FOLDS * earlier // len(cycles))[instructions]


def _first_pulses(recording: Recording, alignment: Alignment, lead: int) -> list[Floats]:
    """One that falls as the traces' memory suggests, and one that is over within its cycle."""
    size, sign = PULSE_CYCLES * alignment.samples_per_cycle, -1 if alignment.is_inverted else 1
    decays = np.clip(memory(recording.traces), 0, 0.9), 0.1 ** (1 / alignment.samples_per_cycle)
    pulses = (np.pad(decay ** np.arange(size - lead), (lead, 0)) for decay in decays)
    return [sign * pulse.reshape(PULSE_CYCLES, -1) for pulse in pulses]


def _fit_aligned(recording: Recording, alignment: Alignment) -> Outcome:
    per_cycle, fitted = alignment.samples_per_cycle, recording.fitted
    lead = per_cycle // 2  # a pulse may rise before it peaks
    earlier = lead + (PLACES - 1) * per_cycle
    terms = alignment.on_the_chips_clock(recording.terms)
    cycles, samples = alignment.by_cycle(recording.traces, earlier)
    folds = _folds(recording, alignment, cycles)
    trained, tested = (
        [
            Moments.of(terms[:, rows], cycles[folds == fold], samples[folds == fold, rows])
            for fold in np.unique(folds)
        ]
        for rows in (slice(fitted), slice(fitted, None))
    )
    whole = Moments.joined(trained)

    starts = list(product(_first_pulses(recording, alignment, lead), range(PLACES)))
    fits = [regression.fit(whole, pulse, place, RIDGES[0]) for pulse, place in starts]
    enough = (1 - AS_GOOD) * max(each.explained(whole) for each in fits)
    good = [number for number, each in enumerate(fits) if each.explained(whole) >= enough]
    pulse, place = starts[
        min(good, key=lambda n: (np.count_nonzero(fits[n].weights), -fits[n].place))
    ]

    def on_other_code(ridge: float, parts: list[Moments]) -> float:
        others = (
            Moments.joined(trained[:fold] + trained[fold + 1 :]) for fold in range(len(parts))
        )
        fits = (regression.fit(each, pulse, place, ridge) for each in others)
        return sum(map(Fit.explained, fits, parts)) / sum(part.of_samples for part in parts)

    has_folds = len(trained) > 1
    ridge = max(RIDGES, key=lambda ridge: on_other_code(ridge, trained)) if has_folds else RIDGES[0]
    fit = regression.fit(whole, pulse, place, ridge)
    predicted = fit.samples(fit.sums(terms[:, fitted:]), cycles)
    start = alignment.first_sample - earlier
    return Outcome(
        alignment,
        fit,
        start + per_cycle * (place + int(alignment.cycles[0])),
        Comparison(samples[:, fitted:], predicted, start + per_cycle * int(cycles[0])),
        on_other_code(ridge, tested) if has_folds else None,
    )


def _aligned(recording: Recording, sums: Singles, samples_per_cycle: Sequence[int]) -> Alignment:
    return align(
        sums[:, : recording.fitted], recording.traces[: recording.fitted], samples_per_cycle
    )


def fit(recording: Recording, samples_per_cycle: Sequence[int]) -> Outcome:
    """It aligns by the plain sum of all terms, and then once more by the model that this gives."""
    rough = _fit_aligned(
        recording, _aligned(recording, recording.terms.sum(axis=2), samples_per_cycle)
    )
    if not rough.fit.weights.any():
        return rough
    per_cycle = [rough.alignment.samples_per_cycle]
    return _fit_aligned(recording, _aligned(recording, rough.fit.sums(recording.terms), per_cycle))


def check(recording: Recording, weights: Floats, pulse: Floats) -> Outcome:
    """Fits the alignment and the gain alone. `pulse` is `PULSE_CYCLES` x the samples of a cycle."""
    given, fitted, per_cycle = Fit(weights, pulse, 0), recording.fitted, pulse.shape[1]
    alignment = _aligned(recording, given.sums(recording.terms), [per_cycle])
    sums = given.sums(alignment.on_the_chips_clock(recording.terms))

    def compared(earlier: int, rows: slice) -> Comparison:
        cycles, samples = alignment.by_cycle(recording.traces[rows], earlier)
        start = alignment.first_sample - earlier + per_cycle * int(cycles[0])
        return Comparison(samples, given.samples(sums[:, rows], cycles), start)

    def match(earlier: int) -> tuple[float, float, int]:
        measured, predicted, _ = compared(earlier, slice(fitted))
        product = float((measured * predicted).sum())
        gain = product / max(float(np.square(predicted).sum()), 1e-30)
        return gain * product, gain, earlier

    _, gain, earlier = max(map(match, range(-per_cycle, 2 * per_cycle + 1)))
    held_out = compared(earlier, slice(fitted, None))
    return Outcome(
        alignment,
        given._replace(pulse=gain * pulse),
        alignment.first_sample - earlier + per_cycle * int(alignment.cycles[0]),
        held_out._replace(predicted=gain * held_out.predicted),
        None,
    )
