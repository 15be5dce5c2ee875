"""The options that decide which part of a run is looked at, and under which leakage model."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from masklab.errors import InputError
from masklab.options.leakage import LeakageOptions
from masklab.options.running import BenchOptions


def _names(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class ObservationOptions(LeakageOptions, BenchOptions):
    region: str = Field(
        "all", description="Which part of a run, such as round1.sbox or round1..round2."
    )
    without: Annotated[list[str], BeforeValidator(_names)] = Field(
        [], description="Functions of your code to leave out of the region, as in rng_word,memcpy."
    )
    decrypt: bool = Field(False, description="Take decryption; the input is the ciphertext.")

    @model_validator(mode="after")
    def _check_region(self) -> Self:
        if self.without and (self.bench != "emulator" or self.resolved_target.has_markers):
            raise InputError(
                "Only the emulator can leave out a function, and only of a target file's code. "
                "Drop --without."
            )
        return self

    @property
    def observed(self) -> str:
        """The region, with what is left out of it."""
        return f"{self.region} without {', '.join(self.without)}" if self.without else self.region

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield from super()._idle_options()
        if self.bench != "emulator" and not self.fitted:
            yield ["leakage"], "on a board, unless it is a fitted model"
