"""The options that decide which part of a run is looked at, and under which leakage model."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from masklab import _native
from masklab.errors import InputError, nearest
from masklab.options.running import BenchOptions
from masklab.validation import NUMBER, normal_name, one_of


def _weights(value: object) -> object:
    if isinstance(value, str):
        value = dict(item.partition("=")[::2] for item in value.split(",") if item.strip())
    if not isinstance(value, dict):
        raise InputError("Give a weight for each component to change, as in alu=2,register=0.")
    weights = {normal_name(str(name)): weight for name, weight in value.items()}
    if unknown := [name for name in weights if name not in _native.COMPONENTS]:
        name = unknown[0]
        raise InputError(f"There is no component '{name}'. {nearest(name, _native.COMPONENTS)}")
    return weights


Leakage = Annotated[str, one_of("transition", "value")]
Weights = Annotated[
    dict[str, Annotated[float, NUMBER, Field(ge=-100, le=100)]], BeforeValidator(_weights)
]


class ObservationOptions(BenchOptions):
    region: str = Field(
        "all", description="Which part of a run, such as round1.sbox or round1..round2."
    )
    decrypt: bool = Field(False, description="Take decryption; the input is the ciphertext.")
    leakage: Leakage = Field(
        "transition", description="The emulator's leakage model: transition or value."
    )
    weights: Weights = Field(
        {}, description="Changes to the model's weights, as in alu=2,register=0."
    )

    def component_weights(self) -> list[float]:
        transitions = float(self.leakage == "transition")
        return [
            self.weights.get(name, 1.0 if name == "value" else transitions)
            if n < 9 or name in self.weights else 0.0 for n, name in enumerate(_native.COMPONENTS)
        ]
