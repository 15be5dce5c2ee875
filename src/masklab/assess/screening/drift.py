"""Drift and steps in level or gain. They count as noise in a t-test, and so hide leaks."""

import numpy as np

from masklab.assess.screening.doubt import Doubt, Numbering
from masklab.assess.screening.sketch import Sketch, least_variance
from masklab.stats.inputs import Floats

#: Pairs of neighbouring traces, spread over the set. Within a pair there is only noise.
PAIRS, FEWEST_PAIRS = 512, 24
#: A fault: drift makes up this part of a sample's variance, and that is so many σ from chance.
DRIFT_PART, SIGMAS = 1 / 3, 6
#: A fault: the noise's variance differs by this factor between stretches of the set.
GAIN_FACTOR, STRETCHES, STRETCH_PAIRS = 4, 8, 32
REMEDY = (
    "Let the bench warm up and keep its settings, or test a steady stretch with --exclude. "
    "Captures of different days belong in files of their own, which tvla takes together."
)


class Drift:
    def __init__(self, total: int) -> None:
        self._spacing = max(total // PAIRS, 2)
        #: Pairs x 2 x (row, group, and the sketch's values).
        self.pairs: list[Floats] = []

    def update(self, sketch: Sketch) -> None:
        firsts = np.arange(-sketch.first_row % self._spacing, len(sketch.groups) - 1, self._spacing)
        rows = firsts[:, None] + [0, 1]
        rows = rows[~sketch.is_flat[rows].any(axis=1)]
        pairs = np.dstack([sketch.first_row + rows, sketch.groups[rows], sketch.values[rows]])
        self.pairs.append(pairs.astype(float))

    def doubts(self, numbering: Numbering) -> list[Doubt]:
        if sum(map(len, self.pairs)) < FEWEST_PAIRS:
            return []
        pairs = np.concatenate(self.pairs)
        rows = numbering(pairs[:, 0, 0].astype(np.intp))
        groups, values = pairs[:, :, 1], pairs[:, :, 2:]
        least = least_variance(values)
        for group in np.unique(groups):
            values[groups == group] -= values[groups == group].mean(axis=0)
        jumps, whole = (values[:, 1] - values[:, 0]) ** 2 / 2, (values**2).mean(axis=(0, 1))
        least = max(least, float(np.median(jumps.mean(axis=0))) / 10, 1e-300)

        factors = whole / np.maximum(jumps.mean(axis=0), least)
        if factors.max() * (1 - max(DRIFT_PART, SIGMAS / len(pairs) ** 0.5)) > 1:
            place = _greatest_change(values[:, :, factors.argmax()].mean(axis=1))
            return [
                Doubt(
                    f"The level drifts or steps, most clearly around trace {rows[place]}. That "
                    f"makes the variance {factors.max():,.1f} times the noise's. {REMEDY}"
                )
            ]
        noise = np.maximum(jumps.mean(axis=1), least)
        stretches = np.array_split(noise, int(np.clip(len(noise) // STRETCH_PAIRS, 1, STRETCHES)))
        # By the mean, a few odd rows would look like this too; by the median, chance would.
        levels = np.array([(part.mean(), np.median(part)) for part in stretches])
        if (factor := (levels.max(axis=0) / levels.min(axis=0)).min()) > GAIN_FACTOR:
            place = _greatest_change(np.log(noise))
            return [
                Doubt(
                    f"The gain or the noise drifts or steps, most clearly around trace "
                    f"{rows[place]}: the variance changes {factor:,.1f} times. {REMEDY}"
                )
            ]
        return []


def _greatest_change(series: Floats) -> int:
    """Where to cut it, so that the means before and after differ most."""
    return int(np.abs(np.cumsum(series - series.mean())).argmax())
