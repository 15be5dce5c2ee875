"""Between the samples of a fitted model and the cycles that they come from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab import _native
from masklab.options.fitted_model import FittedModel
from masklab.stats.inputs import Floats, Singles

SPAN, PULSE_CYCLES = _native.SPAN, _native.PULSE_CYCLES
#: A term shows in the samples of so many cycles at most.
REACH = SPAN + PULSE_CYCLES - 1
#: A cycle's sum is estimated from the samples of so many cycles on either side of it.
AROUND = 2 * PULSE_CYCLES


def heights(model: FittedModel, weights: Singles) -> Floats:
    """Components x `REACH`: the most that a bit adds to a sample, so many cycles after its own."""
    pulse = np.zeros(PULSE_CYCLES * model.samples_per_cycle)
    pulse[: len(model.pulse)] = model.pulse
    spread = np.kron(weights, np.eye(1, model.samples_per_cycle))
    responses = np.array([np.append(np.convolve(row, pulse), 0) for row in spread])
    return (
        np.abs(responses).reshape(len(weights), -1, model.samples_per_cycle).max(axis=2)[:, :REACH]
    )


class Unsmearing(NamedTuple):
    """The best unbiased linear estimate of a cycle's sum from the samples around it."""

    taps: Floats
    #: The taps that lie before the cycle's first sample.
    lead: int
    #: The estimate's noise, for a noise of 1 in the samples.
    noise_gain: float

    @classmethod
    def of(cls, model: FittedModel) -> "Unsmearing":
        from scipy.linalg import toeplitz

        per_cycle, earlier = model.samples_per_cycle, PULSE_CYCLES - 1
        size = (2 * AROUND + 1) * per_cycle
        pulse = np.pad(model.pulse, (0, size + earlier * per_cycle - len(model.pulse)))
        pulses = toeplitz(pulse, np.zeros_like(pulse))[earlier * per_cycle :, ::per_cycle]
        later = model.noise_correlation * model.noise_decay ** np.arange(size - 1)
        covariance = toeplitz(np.append(1, later))
        weighted = np.linalg.solve(covariance, pulses)
        taps = weighted @ np.linalg.pinv(pulses.T @ weighted, 1e-8)[earlier + AROUND]
        return cls(taps, AROUND * per_cycle, float(np.sqrt(taps @ covariance @ taps)))

    def sums(self, traces: NDArray[Any], starts: NDArray[np.intp]) -> Singles:
        """Traces x the cycles whose first samples these are."""
        from scipy.signal import oaconvolve

        taps = self.taps[None, ::-1].astype(np.float32)
        filtered = oaconvolve(traces.astype(np.float32), taps, axes=1)
        return filtered[:, starts + len(self.taps) - 1 - self.lead]
