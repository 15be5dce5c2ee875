"""A leakage model that `masklab calibrate` has fitted. docs/leakage-models.md gives its format."""

import math
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from masklab import _native
from masklab.errors import InputError, nearest
from masklab.files import read_toml
from masklab.validation import NUMBER, Options

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("models").glob("*.toml"))}
MOST_SAMPLES_PER_CYCLE = 48


def _component(name: str) -> str:
    if name not in _native.COMPONENTS:
        raise InputError(f"There is no component '{name}'. {nearest(name, _native.COMPONENTS)}")
    return name


Component = Annotated[str, AfterValidator(_component)]
Weight = Annotated[float, NUMBER, Field(ge=-100, le=100)]


class FittedModel(Options):
    format: Literal[1] = Field(description="Write format = 1, or fit the model again.")
    #: Each component's weight in the cycle of its terms, and in those after it.
    weights: dict[Component, Annotated[tuple[Weight, ...], Field(max_length=_native.SPAN)]] = Field(
        description="Add a table [weights], with a line such as value = [1.0]."
    )
    samples_per_cycle: Annotated[int, NUMBER] = Field(1, ge=1, le=MOST_SAMPLES_PER_CYCLE)
    #: The samples that a weight of one bit gives, from the start of its cycle.
    pulse: tuple[Weight, ...] = (1.0,)
    #: Its deviation in bits, its correlation between neighbouring samples, and the factor by which
    #: that falls with each further sample.
    noise: Annotated[float, NUMBER] = Field(1.0, ge=0, le=1e6)
    noise_correlation: Annotated[float, NUMBER] = Field(0.0, gt=-1, lt=1)
    noise_decay: Annotated[float, NUMBER] = Field(0.0, ge=0, lt=1)
    #: On the bench that it was fitted to: the samples by which a cycle's pulse lags the trigger's
    #: count of cycles, and the change in a stored sample for one bit.
    lag: Annotated[int, NUMBER] = Field(0, ge=-(10**6), le=10**6)
    gain: Annotated[float, NUMBER] = 1.0
    provenance: dict[str, str | int | float] = Field({})

    @model_validator(mode="after")
    def _check(self) -> Self:
        longest = _native.PULSE_CYCLES * self.samples_per_cycle
        if not any(self.pulse) or len(self.pulse) > longest:
            raise InputError(f"Give a pulse of 1 to {longest} samples that are not all 0.")
        if abs(2 * self.noise_correlation - self.noise_decay) >= 1:
            raise InputError(
                "No noise has that noise_correlation. Keep it within 0.5 of half of noise_decay."
            )
        return self

    @property
    def smears(self) -> bool:
        return (self.samples_per_cycle, self.pulse, self.noise_correlation) != (1, (1.0,), 0)

    def without_response(self) -> Self:
        """With one sample for each cycle: the weighted sum of the terms that show in it."""
        plain = {"samples_per_cycle": 1, "pulse": (1.0,), "noise_correlation": 0.0}
        return self.model_copy(update=plain)

    def response(self) -> tuple[int, tuple[float, ...], tuple[float, float, float]] | None:
        """As the emulator takes it. The noise is an ARMA(1, 1) process of variance 1."""
        if not self.smears:
            return None
        correlation, decay = self.noise_correlation, self.noise_decay
        outer, middle = decay - correlation, 1 + decay**2 - 2 * correlation * decay
        average = -2 * outer / (middle + math.sqrt(middle**2 - 4 * outer**2))
        fresh = (1 + (decay + average) ** 2 / (1 - decay**2)) ** -0.5
        return self.samples_per_cycle, self.pulse, (fresh, fresh * (decay + average), decay)


def read(path: Path) -> FittedModel:
    values = read_toml(path)
    try:
        return FittedModel.parse(values)
    except InputError as error:
        raise InputError(f"{path} is no model of `masklab calibrate`: {error}") from None


@cache
def shipped(name: str) -> FittedModel:
    return read(SHIPPED[name])
