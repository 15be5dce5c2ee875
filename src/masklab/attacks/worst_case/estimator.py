"""From samples to what they say of each bit that leaks, by least squares over the whole trace."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.flow.linear_model import LinearModel
from masklab.flow.words import BITS
from masklab.stats.inputs import Floats, Integers, Singles
from masklab.stats.power import normal_nodes
from masklab.stats.ridge import Ridge

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: Less noise is taken for so much, in bits. It keeps the equations well conditioned.
LEAST_NOISE = 0.5
#: Up to so many samples, a dense filter is made if there is a trace for every so many of them.
MOST_DENSE_SAMPLES, SAMPLES_PER_TRACE = 8192, 16
#: With a fitted model and so many traces, the scale is taken from their variances.
FEWEST_FOR_VARIANCES = 64


class Scale(NamedTuple):
    """A sample is `offset` + `gain` · (the model's bits of weight + noise)."""

    gain: float
    #: One for all samples, or one for each of the model's.
    offset: float | Singles
    noise: float


def _scale_by_variances(
    model: LinearModel, observed: Singles, variances: Singles, sign: float
) -> Scale:
    """A real chip's mean trace follows much that no model has, such as the code that it fetches."""
    slope, floor = np.polyfit(variances, observed.var(axis=0, ddof=1), 1)
    if not slope > 0:
        raise InputError("The samples do not follow the firmware's cycles. Check the capture.")
    gain = float(sign * np.sqrt(slope))
    offsets = observed.mean(axis=0)[model.cycles] - gain * model.means
    return Scale(gain, offsets, float(np.sqrt(max(floor, 0) / slope)))


def scale_of(model: LinearModel, read_some: Callable[[], NDArray[Any]]) -> Scale:
    """Simulated traces state it. For others it is fitted to the mean of each cycle."""
    subject = model.subject
    if (noise := subject.stated_noise) is not None:
        return Scale(1 / subject.info.scale, 0.0, noise)
    observed = model.subject.by_cycle(read_some(), np.arange(len(model.public)))
    means, variances = model.public.copy(), np.zeros_like(model.public)
    means[model.cycles], variances[model.cycles] = model.means, model.variances
    if subject.fitted and len(observed) >= FEWEST_FOR_VARIANCES:
        return _scale_by_variances(model, observed, variances, np.sign(subject.fitted.gain))
    scale = Scale(1.0, 0.0, 1.0)
    for _ in range(3):  # the weights need the noise, and the noise needs the fit
        weights = 1 / (variances + max(scale.noise, LEAST_NOISE) ** 2)
        gain, offset = np.polyfit(means, observed.mean(axis=0), 1, w=np.sqrt(weights))
        if not np.isfinite(gain) or not observed.std() or gain == 0:
            raise InputError("The samples do not follow the firmware's cycles. Check the capture.")
        excess = (((observed - offset) / gain - means) ** 2).mean(axis=0) - variances
        scale = Scale(gain, offset, np.sqrt(max(np.average(excess, weights=weights**2), 0)))
    return scale


def _explained(truths: Singles, estimates: Singles, pools: Integers) -> Singles:
    """For each row, the part of the variance in its pool that the estimates explain.

    The estimate's square and the error's add up to the truth's. Their ratio is precise both where
    little is explained and where nearly all is.
    """
    pools = np.unique(pools, return_inverse=True)[1]
    counts = np.bincount(pools) * truths.shape[1]
    known, errors = (
        np.bincount(pools, (each**2).sum(axis=1)) for each in (estimates, truths - estimates)
    )
    # In a small pool the errors may be small by chance.
    errors = errors * counts / np.maximum(counts - 2, 0.1)
    return (known / (known + errors + 1e-30))[pools].astype(np.float32)


class Estimator:
    def __init__(self, model: LinearModel, scale: Scale) -> None:
        self.model, self._scale = model, scale
        self.noise = max(scale.noise, LEAST_NOISE)
        self._deviations = np.sqrt(model.sizes)[:, None]
        scaled = model.matrix.copy()
        scaled.data *= self._deviations[scaled.indices, 0]
        self._ridge = Ridge(scaled, self.noise)

    def in_bits(self, traces: NDArray[Any]) -> Singles:
        """Traces x the model's samples, in bits of weight."""
        samples = self.model.subject.by_cycle(traces, self.model.cycles)
        samples -= self._scale.offset
        samples /= self._scale.gain
        return np.nan_to_num(samples, copy=False, posinf=0, neginf=0)

    def simulated(self, count: int) -> Singles:
        """The same for traces of our own, with the same noise."""
        return self.model.subject.simulated(count, self.model.cycles, self._scale.noise)

    def means(self, samples: Singles) -> Singles:
        """Classes x traces: the estimated mean of each class's ±1 bits."""
        return self._ridge.solve((samples - self.model.means).T) / self._deviations

    @cached_property
    def _trials(self) -> tuple[Singles, Singles]:
        truths, estimates = self._ridge.trials()
        return truths / self._deviations, estimates / self._deviations

    def explained(self, sums: "csr_array", pools: Integers, bits: Singles | int = BITS) -> Singles:
        """For each of these sums of a word's bits, the part of its variance that `means` explain.
        Those of one pool are taken to be alike."""
        truths, estimates = self._trials
        # A class may hold the bits of other words too, and then its mean is all that shows.
        visible = sums.power(2) @ (1 / self.model.sizes)
        explained = _explained(sums @ truths, sums @ estimates, pools)
        return (visible * explained / bits).clip(1e-6, 0.998)

    @cached_property
    def _of_bits(self) -> Singles:
        """For each class, the part of a bit's variance that its estimate explains."""
        # Bits that leak equally strongly are mostly the same bit of other shares.
        strengths = np.rint(16 * np.log2(self.model.strengths + 1e-9)).astype(int)
        pools = strengths * 2 * BITS + np.minimum(self.model.sizes, BITS).astype(int)
        return _explained(*self._trials, pools).clip(max=0.999) / self.model.sizes

    @cached_property
    def doubts(self) -> Singles:
        """For each class, the part of a bit's variance that its estimate leaves."""
        return 1 - self._of_bits

    @cached_property
    def squared_biases(self) -> Floats:
        """For each class, the mean square of the bias that the estimate gives a bit."""
        nodes, weights = normal_nodes(41)
        ratios = np.geomspace(1e-12, 1e3, 400)[:, None]
        squares = np.tanh(ratios + np.sqrt(ratios) * nodes) ** 2 @ weights
        seen = np.log(self._of_bits.astype(float) / self.doubts + 1e-30)
        return np.exp(np.interp(seen, np.log(ratios[:, 0]), np.log(squares)))


class BitOdds:
    """The log-odds that a bit is 0 and not 1, for some classes of bits."""

    def __init__(self, estimator: Estimator, classes: Integers, traces: int) -> None:
        """`classes` count from 0, and `traces` is about how many are to come."""
        self._estimator, self._classes, self._filters = estimator, classes, None
        model, ridge = estimator.model, estimator._ridge
        if len(model.cycles) <= min(MOST_DENSE_SAMPLES, SAMPLES_PER_TRACE * traces) and len(
            classes
        ):
            filters = ridge.filters(classes)
            explained = ridge.matrix[:, classes].T.multiply(filters).sum(axis=1)
            self.doubts = np.maximum(1 - explained / model.sizes[classes], 1e-3).astype(np.float32)
            self._filters = filters * (2 / estimator._deviations[classes] / self.doubts[:, None])
        else:
            self.doubts = estimator.doubts[classes]

    def of(self, samples: Singles) -> Singles:
        """Classes x traces."""
        if self._filters is not None:
            return self._filters @ (samples - self._estimator.model.means).T
        return self._estimator.means(samples)[self._classes] * (2 / self.doubts[:, None])
