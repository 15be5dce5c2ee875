"""Tells the board's signal from the amplifier's noise, which fills the range just as well."""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from masklab.bench.hardware.runner import Retrying
from masklab.bench.regions import Span
from masklab.ciphers.base import Transcript
from masklab.errors import BenchError

TRIALS = 8
#: The stretches from the trigger that are compared, in cycles. A long one shows a faint signal,
#: and a short one a signal whose timing soon begins to vary.
STRETCHES = (32, 64, 128, 256, 512, 1024)
#: In standard deviations of what noise gives.
THRESHOLD = 5
#: Differences of white noise overlap, which multiplies the variance of their correlation by this.
OVERLAP = 1.5
WIRING = "Connect the scope's MEASURE input to the CW308's VOUT (J17), and leave J16 open."


def pattern(rows: NDArray[np.float64], samples_per_cycle: int) -> NDArray[np.float64]:
    """Each sample less the one a cycle before, which removes the clock's ripple; of norm 1."""
    changes = rows[..., samples_per_cycle:] - rows[..., :-samples_per_cycle]
    return changes / np.maximum(np.linalg.norm(changes, axis=-1, keepdims=True), 1e-9)


def repeats(traces: NDArray[np.int16], samples_per_cycle: int) -> bool:
    """Whether the means of two halves of the traces correlate more than noise would."""
    halves = np.array([traces[0::2].mean(axis=0), traces[1::2].mean(axis=0)])
    for cycles in STRETCHES:
        first, second = pattern(halves[:, : cycles * samples_per_cycle], samples_per_cycle)
        # The samples of one cycle count as one, since the amplifier may smooth its noise.
        if first @ second > math.tanh(THRESHOLD * math.sqrt(OVERLAP / cycles)):
            return True
    return False


def require_signal(runner: Retrying, work: Transcript, span: Span, samples_per_cycle: int) -> None:
    """It records past the end of a short region, since whatever runs there repeats too."""
    samples = STRETCHES[-1] * samples_per_cycle
    run = partial(runner.run, work.rows(slice(1)), span, samples)
    if not repeats(np.vstack([runner.retried(run) for _ in range(TRIALS)]), samples_per_cycle):
        raise BenchError(
            f"The scope records only noise at {runner.scope.gain_db:.0f} dB of gain: nothing "
            f"repeats when the board repeats a run. {WIRING}"
        )
