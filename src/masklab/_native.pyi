from collections.abc import Sequence
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

CODES_PER_BIT: float
COMPONENTS: list[str]
BASIC_COMPONENTS: int
SPAN: int
PULSE_CYCLES: int
LANES: int
MODEL_VERSION: int
OPERATIONS: list[str]
MOST_CODES_IN_32_BITS: int
PARITY_LANES: int
PRODUCT_PADDING: int
RIDGE_SIDES: list[int]
STRIP_COLUMNS: int
TILE_COLUMNS: int

class Fault(Exception):
    """Its args are the message and the instruction's address."""

@final
class Board:
    """One emulated board, just out of reset. Its masks and noise are those of trace 0."""

    def __init__(
        self,
        flash: bytes | None,
        *,
        weights: Sequence[tuple[int, int, float]],
        noise: float,
        seed: int,
        rng_period: int,
        external_clock: bool = True,
        code: list[tuple[int, bytes]] | None = None,
        ram: Sequence[tuple[int, int]] | None = None,
        chip: str | None = None,
        response: tuple[int, Sequence[float], tuple[float, float, float]] | None = None,
    ) -> None:
        """`code` lies beside flash, or in its place; `ram` replaces the chip's banks.

        Each of `weights` is a component, a delay and its weight there. `FittedModel` explains
        `response`.
        """

    def copy(self) -> Board: ...
    def run(
        self, max_cycles: int, until: int | None = None, samples: NDArray[np.int16] | None = None
    ) -> int:
        """Run to an address, or until the firmware waits for input; return the cycles."""

    def set_stack_floor(self, floor: int) -> None: ...
    def send(self, data: bytes) -> None: ...
    def receive(self) -> bytes: ...
    def take_port_writes(self) -> list[tuple[int, bool, int, int, int, int, int]]: ...
    def break_rng(self, kind: str | None, after_words: int = 0) -> None:
        """Inject a `seed`, `clock`, `silent`, `stuck` or `zero` fault; None mends it."""

    def next_random_word(self) -> int: ...
    def read_ram(self, address: int, count: int) -> bytes: ...
    def write_ram(self, address: int, data: bytes) -> None: ...
    def write_peripheral(self, address: int, word: int) -> None: ...
    def read_peripheral(self, address: int) -> int | None: ...
    @property
    def registers(self) -> list[int]:
        """r0 to r15, then the APSR."""

    @property
    def early_random_words(self) -> int:
        """Reads of the RNG before it was ready."""

    @property
    def random_words(self) -> int: ...
    @property
    def cycles(self) -> int: ...
    @property
    def instructions(self) -> int: ...

_Events = Sequence[tuple[str, int, int]]
#: Cycles, instructions, random words, and the stack pointer.
_Counts = tuple[int, int, int, int]

@final
class Batch:
    """Runs that each start from a copy of `board`.

    A row of bytes goes to, or comes from, those parts of RAM, and then the serial line. Samples
    are recorded in the window: by default, under the trigger.
    """

    def __init__(
        self,
        board: Board,
        *,
        max_cycles: int,
        until: int | None,
        input_at: list[tuple[int, int]],
        output_at: list[tuple[int, int]],
        window: tuple[_Events, _Events] | None = None,
        sites: Sequence[tuple[int, int | None, int]] = (),
    ) -> None: ...
    def run(
        self,
        *,
        first_index: int,
        inputs: NDArray[np.uint8],
        outputs: NDArray[np.uint8],
        traces: NDArray[np.int16],
        lengths: NDArray[np.uint64],
        compute: tuple[int, bool],
        to_end: bool = True,
    ) -> tuple[int | None, int | None, int | None]:
        """Returns the first instructions that differed between traces: in control flow, in an
        address operand, and in control flow within the window."""

    def trial(
        self, inputs: NDArray[np.uint8], compute: tuple[int, bool]
    ) -> tuple[int | None, dict[int, int]]:
        """An instruction at which runs fell out of step, and the room that each site needs."""

    def rejoins(self, inputs: NDArray[np.uint8], addresses: list[int]) -> list[int | None]:
        """Where the paths from each instruction meet again; None if only on returning."""

    def graph(
        self,
        input: bytes,
        *,
        index: int,
        cycles: NDArray[np.uint32] | None,
        follows_data: bool,
        watch: tuple[int, list[int]] | None,
        most_bytes: int,
    ) -> Graph | None:
        """The flow graph of one run; None if it would be too large. `watch` has the address of an
        instruction, and those of the words of RAM whose nodes are wanted there."""

    def tour(
        self, input: bytes, watched: list[int], each: int, most: int
    ) -> tuple[
        tuple[_Counts, _Counts] | None,
        int,
        list[tuple[int, bool, _Counts, _Counts | None, int]],
        list[tuple[int, int, int, int]],
    ]:
        """The window's ends, its lowest stack, and the visits to the watched addresses.

        The first `each` to an address, up to `most` in all, are listed: the address, whether it was
        called, the counts on arrival and on return, and the cycles until the next visit or return.
        The others are summed by address: their number, and both kinds of cycles.
        """

    def hazards(
        self, inputs: NDArray[np.uint8], groups: bytes
    ) -> list[tuple[str, int, int | None]]:
        """Each one's kind, instruction, and cycle within the window."""

@final
class Graph:
    """masklab.flow.graph names the arrays."""

    def nodes(self) -> dict[str, NDArray[Any]]: ...
    def terms(self) -> dict[str, NDArray[Any]]: ...
    def cycles(self) -> dict[str, NDArray[Any]]: ...
    def frames(self) -> dict[str, NDArray[Any]]: ...
    def assumptions(self) -> dict[str, NDArray[Any]]: ...
    def tables(self) -> list[tuple[int, NDArray[np.int32]]]: ...
    def functions(self) -> list[str]: ...
    def watched(self) -> list[int]: ...
    def descendants(self, nodes: NDArray[np.uint32]) -> NDArray[np.bool_]: ...
    def part(self, nodes: NDArray[np.uint32]) -> Graph:
        """A graph with no terms, which watches these nodes."""

    def unmasked(self, nodes: NDArray[np.uint32], is_mask: Sequence[bool]) -> Graph:
        """The same with no assumptions, and with the random words and these bytes of input zero."""

    def evaluate(
        self,
        inputs: NDArray[np.uint8],
        indices: NDArray[np.uint64],
        nodes: NDArray[np.uint32],
        redraws: bool = False,
    ) -> tuple[NDArray[np.bool_], NDArray[np.uint8], NDArray[np.uint32]]: ...

@final
class Verifier:
    """masklab.flow.probing names the arguments and the results."""

    def __new__(
        cls, graph: Graph, inputs: Sequence[tuple[str, Sequence[int]]], probes: NDArray[np.int32]
    ) -> Self: ...
    def prove(
        self, sharings: Sequence[Sequence[int]]
    ) -> tuple[int, int, tuple[str, int] | None]: ...
    def search(
        self, order: int, per_bit: bool, seconds: float, seconds_with_leak: float, threads: int
    ) -> tuple[int, list[tuple[list[tuple[list[int], int]], bool, list[list[int]]]], bool]: ...

def describe_chips() -> list[dict[str, Any]]:
    """The fields of masklab.chip.Chip."""

def read_elf(
    content: bytes,
) -> tuple[
    list[tuple[int, int, int, int, int, bool, bool]],
    list[tuple[str, int, int, bool, bool]],
    dict[str, tuple[int, int]],
]:
    """Segments, symbols, and each section's offset and size. A ValueError says what it is."""

def demangle(name: str) -> tuple[str, str] | None:
    """A C++ or Rust name as in the source: bare, and with what tells overloads apart."""

def read_lines(
    line: bytes, line_str: bytes, text: bytes
) -> tuple[list[str], list[tuple[int, int, int, int, bool]]]:
    """Files and spans: start, end, file, line, and whether the span's sequence starts at 0."""

#: Threads, and the highest vector instructions allowed: 0 portable, 1 AVX2, 2 AVX-512.
_Compute = tuple[int, int]
#: A count of traces, their mean, and the sums of xy, x²y and x²y² about it.
_PairSums = tuple[int, NDArray[np.float64], NDArray[np.float64]]

def host_simd_level() -> int:
    """The highest level of vector instructions that this processor has."""

def add_moments(
    state: NDArray[np.float64],
    count: int,
    traces: NDArray[Any],
    chosen: NDArray[np.bool_],
    compute: _Compute,
) -> None: ...
def merge_moments(
    state: NDArray[np.float64], count: int, other: NDArray[np.float64], other_count: int
) -> None: ...
def add_class_sums(
    sums: NDArray[Any],
    traces: NDArray[Any],
    labels: NDArray[np.uint8],
    compute: _Compute,
) -> None:
    """`sums` is strips x labellings x classes x STRIP_COLUMNS, and spans a multiple of
    TILE_COLUMNS. It is float64, or int32 for up to MOST_CODES_IN_32_BITS int16 traces a class."""

def xor_peaks(
    sums: NDArray[Any],
    counts: NDArray[np.float64],
    means_and_scales: NDArray[np.float64],
    model: NDArray[np.float64],
    peaks: NDArray[np.float64],
    compute: _Compute,
) -> None:
    """Fill `peaks`, labellings x 256 guesses x 2, with scale · Σ model[class ^ guess] · (sum -
    count · mean) where that is farthest from zero, and with that column."""

def add_distances(
    state: tuple[NDArray[np.float64], NDArray[np.float64]],
    traces: NDArray[np.float32],
    bytes: NDArray[np.uint8],
    table: list[int],
    compute: _Compute,
) -> None:
    """With h the Hamming distance of table[bytes[0] ^ guess] from bytes[1], less 4: add to the sums
    of h times each sample, and to those of h and h². Each labelling has 256 rows of them."""

def peak_columns(
    products: NDArray[np.float64],
    sums: NDArray[np.float64],
    means_and_scales: NDArray[np.float64],
    places: NDArray[np.uint32],
    compute: _Compute,
) -> None:
    """Fill `places` with each row's column of the largest |scale · (product - sum · mean)|."""

def centre(
    traces: NDArray[Any],
    chosen: NDArray[np.intp],
    means: NDArray[np.float64],
    buffer: NDArray[np.float64],
    compute: _Compute,
) -> None:
    """Fill the first rows of both halves with the chosen traces less their means, then squared."""

def add_code_pairs(
    state: _PairSums, traces: NDArray[np.int16], chosen: NDArray[np.intp], compute: _Compute
) -> bool:
    """Add the chosen traces to the state's arrays; False if the exact kernel cannot."""

def merge_pairs(state: _PairSums, other: _PairSums, compute: _Compute) -> None:
    """Add the other traces to the state's arrays."""

_Singles = NDArray[np.float32]
_Words = NDArray[np.uint32]
#: Where each row starts, the columns, and the values.
_Compressed = tuple[NDArray[np.int32], NDArray[np.int32], _Singles]

def design_matrix(
    entries: tuple[_Words, _Words, _Words, _Singles],
    example: _Words,
    varying: _Words,
    signatures: NDArray[np.uint64],
    samples: int,
) -> tuple[_Words, _Words, _Singles, _Singles, _Words, NDArray[np.int32], _Words]:
    """masklab.flow.linear_model names the arguments and the results."""

def solve_ridge(
    matrices: tuple[_Compressed, _Compressed],
    ridge: float,
    observed: _Singles,
    solution: _Singles,
    most_steps: int,
    compute: _Compute,
) -> None:
    """For a matrix and its transpose, and observations in either of RIDGE_SIDES columns."""

def star_parities(
    sizes: Sequence[int], stars: _Words, biases: _Singles, results: _Singles, compute: _Compute
) -> None:
    """See masklab.stats.parities. The traces are a multiple of PARITY_LANES."""

def move_bits(
    products: tuple[_Words, _Singles, _Singles],
    scattered: tuple[_Words, _Words, _Singles, _Singles],
    dynamics: tuple[_Singles, float, float, float],
    state: _Singles,
    steps_and_seed: tuple[int, int],
    compute: _Compute,
) -> None:
    """Groups or words, with values and weights; and pulls, temperature, friction and time step."""

def anneal_words(
    couplings: _Singles,
    fields: _Singles,
    odds: _Singles,
    annealing: tuple[int, float, int],
    compute: _Compute,
) -> None:
    """`annealing` is restarts, the highest temperature and a seed."""

def agreements(
    words: _Words, targets: _Words, odds: _Singles, compute: _Compute
) -> NDArray[np.float64]: ...
def list_keys(
    parts: Sequence[tuple[NDArray[np.float64], NDArray[np.uint8]]],
    key: bytes,
    deficits: tuple[float, float],
    most_keys: int,
) -> NDArray[np.uint8]: ...

@final
class Program:
    """masklab.flow.fitting names the arguments and the results."""

    def __new__(
        cls,
        free_words: int,
        steps: _Words,
        terms: tuple[_Words, _Singles],
        samples: Sequence[tuple[int, float]],
    ) -> Self: ...
    def decode(self, observed: _Singles, odds: _Singles, compute: _Compute) -> None: ...
    def posterior_biases(
        self, word: int, noise: _Singles, sweeps: int, compute: _Compute
    ) -> list[float]: ...
    def decode_with_prior(
        self,
        observed: _Singles,
        prior: tuple[_Singles, Sequence[float]],
        odds: Sequence[float],
        annealing: tuple[int, float, int],
        compute: _Compute,
    ) -> list[float]: ...
    def order_columns(
        self,
        given: tuple[_Singles, Sequence[int], _Singles],
        order: Sequence[int],
        annealing: tuple[int, Sequence[float], int],
        compute: _Compute,
    ) -> tuple[list[int], float]: ...
