from typing import Any, final

import numpy as np
from numpy.typing import NDArray

CODES_PER_BIT: float
COMPONENTS: list[str]
LANES: int
MODEL_VERSION: int

class Fault(Exception):
    """Its args are the message and the instruction's address."""

@final
class Board:
    """One emulated board, just out of reset. Its masks and noise are those of trace 0."""

    def __init__(
        self,
        flash: bytes,
        *,
        weights: list[float],
        noise: float,
        seed: int,
        rng_period: int,
        external_clock: bool = True,
    ) -> None: ...
    def copy(self) -> Board: ...
    def run(
        self, max_cycles: int, until: int | None = None, samples: NDArray[np.int16] | None = None
    ) -> int:
        """Run to an address, or until the firmware waits for input; return the cycles."""

    def run_batch(
        self,
        *,
        max_cycles: int,
        until: int | None,
        first_index: int,
        input_at: int,
        inputs: NDArray[np.uint8],
        output_at: int,
        outputs: NDArray[np.uint8],
        traces: NDArray[np.int16],
        lengths: NDArray[np.uint64],
        compute: tuple[int, bool],
        ends_with_trigger: bool = False,
    ) -> tuple[int | None, int | None]:
        """Run a copy of this board for each row of `inputs`, recording under the trigger.

        Returns the first instruction whose control flow, and the first whose address operand,
        differed between traces.
        """

    def explain(
        self, max_cycles: int, until: int | None, wanted: list[int]
    ) -> list[tuple[int, int | None, list[int]]]:
        """Run a copy. For each wanted cycle, rising and counted from now: the instruction's
        address, the register it overwrote, and who last drove each component (0: nobody)."""

    def send(self, data: bytes) -> None: ...
    def receive(self) -> bytes: ...
    def take_port_writes(self) -> list[tuple[int, bool, int, int, int, int, int]]: ...
    def break_rng(self, kind: str | None, after_words: int = 0) -> None:
        """Inject a `seed`, `clock`, `silent` or `stuck` fault; None mends it."""

    def next_random_word(self) -> int: ...
    def read_ram(self, address: int, count: int) -> bytes: ...
    def read_peripheral(self, address: int) -> int | None: ...
    @property
    def registers(self) -> list[int]:
        """r0 to r15, then the APSR."""

    @property
    def early_random_words(self) -> int:
        """Reads of the RNG before it was ready."""

    @property
    def cycles(self) -> int: ...
    @property
    def instructions(self) -> int: ...

def add_moments(
    state: NDArray[np.float64],
    count: int,
    traces: NDArray[Any],
    chosen: NDArray[np.bool_],
    compute: tuple[int, bool],
) -> None: ...
def merge_moments(
    state: NDArray[np.float64], count: int, other: NDArray[np.float64], other_count: int
) -> None: ...
def add_class_sums(
    sums: NDArray[np.float64],
    traces: NDArray[Any],
    labels: NDArray[np.uint8],
    compute: tuple[int, bool],
) -> None: ...
def centre(
    traces: NDArray[Any],
    chosen: NDArray[np.intp],
    means: NDArray[np.float64],
    buffer: NDArray[np.float64],
    compute: tuple[int, bool],
) -> None:
    """Fill the first rows of both halves with the chosen traces less their means, then squared."""

def sum_pairs(
    traces: NDArray[np.int16],
    chosen: NDArray[np.intp],
    pivots: NDArray[np.int16],
    sums: NDArray[np.float64],
    compute: tuple[int, bool],
) -> bool:
    """Set the sums of xy, x²y and x²y² about the pivots; False if the exact kernel cannot."""
