"""The options that choose a leakage model."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from masklab import _native
from masklab.errors import InputError, nearest
from masklab.files import expand_home
from masklab.options import fitted_model
from masklab.options.fitted_model import Component, FittedModel, Weight
from masklab.validation import INTERNAL, Options, normal_name

_TRANSITION = _native.COMPONENTS[: _native.BASIC_COMPONENTS]
_SOURCED = ("port_a", "port_b", "moved_a", "held_b", "loaded_b", "unshifted_b", "discarded")
#: The models in which each of some components weighs 1.
PLAIN_MODELS = {
    "transition": _TRANSITION,
    "value": ["value"],
    "strict": [*_TRANSITION, *_SOURCED, "store_lanes", "load_lanes"],
}
NAMES = "transition, value, strict, stm32f303, or a file of masklab calibrate"


def is_model_file(name: str) -> bool:
    return name.strip().lower().endswith(".toml")


def _model_name(value: object) -> str:
    name, known = str(value).strip(), [*PLAIN_MODELS, *fitted_model.SHIPPED]
    if is_model_file(name):
        return name
    if name.lower() not in known:
        raise InputError(f"{nearest(name.lower(), known)} A model's file ends in .toml.")
    return name.lower()


def _weights(value: object) -> object:
    if isinstance(value, str):
        value = dict(item.partition("=")[::2] for item in value.split(",") if item.strip())
    if not isinstance(value, dict):
        raise InputError("Give a weight for each component to change, as in alu=2,register=0.")
    return {normal_name(str(name)): weight for name, weight in value.items()}


Leakage = Annotated[str, BeforeValidator(_model_name)]
Weights = Annotated[dict[Component, Weight], BeforeValidator(_weights)]


class ModelReading(Options):
    """Parsing these options reads the fitted model that their `leakage` names, if any."""

    #: A trace file holds it, and so needs no model's file.
    fitted: Annotated[FittedModel | None, INTERNAL] = None

    @model_validator(mode="before")
    @classmethod
    def _read_model(cls, values: dict[str, Any]) -> dict[str, Any]:
        name = str(values.get("leakage", "")).strip()
        if not (is_model_file(name) or name.lower() in fitted_model.SHIPPED):
            return values | {"fitted": None} if "fitted" in values else values
        if values.get("fitted"):
            return values
        is_file = is_model_file(name)
        model = (
            fitted_model.read(expand_home(name)) if is_file else fitted_model.shipped(name.lower())
        )
        if "noise" in cls.model_fields and values.get("bench", "emulator") == "emulator":
            values = {"noise": model.noise} | values
        return values | {"fitted": model}


class LeakageOptions(ModelReading):
    leakage: Leakage = Field("transition", description=f"The leakage model: {NAMES}.")
    weights: Weights = Field(
        {}, description="Changes to the model's weights, as in alu=2,register=0."
    )

    def weight_table(self) -> NDArray[np.float32]:
        """Components x delays, in cycles. A changed weight takes the place of the largest."""
        table = np.zeros((len(_native.COMPONENTS), _native.SPAN), np.float32)
        given = (
            self.fitted.weights if self.fitted else dict.fromkeys(PLAIN_MODELS[self.leakage], (1,))
        )
        for name, row in zip(_native.COMPONENTS, table, strict=True):
            span = given.get(name, ())
            row[: len(span)] = span
            if name in self.weights:
                row[:] = self.weights[name] * (np.arange(len(row)) == np.abs(row).argmax())
        return table

    def weighed_components(self) -> NDArray[np.bool_]:
        return self.weight_table().any(axis=1)

    @property
    def simulated_samples_per_cycle(self) -> int:
        return self.fitted.samples_per_cycle if self.fitted else 1
