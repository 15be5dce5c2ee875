"""The options that decide where a firmware runs, and what all its runs have in common."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Self

from pydantic import Field, model_validator

from masklab.ciphers.base import Cipher
from masklab.errors import InputError
from masklab.options.building import BuildOptions
from masklab.options.shared_fields import Hex, SerialNumber
from masklab.targets import Access
from masklab.targets.aead_inputs import AeadInputs
from masklab.validation import NUMBER, one_of

EMULATOR_ONLY = ("rng_period", "noise", "weights")
BOARD_ONLY = ("clock", "samples_per_cycle")


class BenchOptions(BuildOptions):
    bench: Annotated[str, one_of("emulator", "chipwhisperer")] = Field(
        "emulator", description="Where the firmware runs: emulator or chipwhisperer."
    )
    serial_number: SerialNumber = None
    rng_period: Annotated[int, NUMBER] = Field(
        8, ge=0, le=1000, description="Cycles that the emulated RNG takes for a word."
    )
    nonce: Hex | None = Field(
        None, description="An AEAD's nonce; in a capture, one for all traces."
    )
    ad: Hex | None = Field(None, description="An AEAD's associated data.")
    smn: Hex | None = Field(
        None, description="A secret message number to encrypt; in a capture, one for all traces."
    )
    with_smn: bool = Field(
        False, description="There is an SMN: the data to decrypt starts with it, encrypted."
    )

    @model_validator(mode="after")
    def _check_run(self) -> Self:
        target = self.resolved_target
        self._aead_inputs.require_fit(target.cipher)
        if self.bench != "emulator" and target.access is Access.CALL:
            raise InputError(
                f"A board cannot call into an ELF. In {self.target} name sources, or a "
                "SimpleSerial image."
            )
        return self

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield from super()._idle_options()
        if self.bench != "emulator":
            yield EMULATOR_ONLY, "on a board"
        else:
            yield ["serial_number", "samples_per_cycle"], "on the emulator"
        if self.rng == "fast":
            yield ["rng_period"], "with the RNG fast, which is always ready"

    @property
    def message_bytes(self) -> int | None:
        """The length of an AEAD's messages, if that is not one block."""
        return None

    @property
    def _aead_inputs(self) -> AeadInputs:
        return AeadInputs(self.nonce, self.ad, self.smn, self.with_smn)

    @property
    def cipher(self) -> Cipher:
        """The target's model, bound to the nonce, data and lengths of these runs."""
        return self._aead_inputs.bind(self.resolved_target.cipher, self.message_bytes)
