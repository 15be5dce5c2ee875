"""The options that decide which part of a run is looked at, and under which leakage model."""

from collections.abc import Iterable, Iterator

from pydantic import Field

from masklab.options.leakage import LeakageOptions
from masklab.options.running import BenchOptions


class ObservationOptions(LeakageOptions, BenchOptions):
    region: str = Field(
        "all", description="Which part of a run, such as round1.sbox or round1..round2."
    )
    decrypt: bool = Field(False, description="Take decryption; the input is the ciphertext.")

    def _idle_options(self) -> Iterator[tuple[Iterable[str], str]]:
        yield from super()._idle_options()
        if self.bench != "emulator" and not self.fitted:
            yield ["leakage"], "on a board, unless it is a fitted model"
