"""The one form in which traces reach an analysis."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from masklab.ciphers.base import Bytes
from masklab.result import Result
from masklab.traces.axis import Axis
from masklab.traces.settings import CaptureSettings

BATCH_SAMPLES = 16 << 20
MAX_BATCH_TRACES = 16384


@dataclass(frozen=True)
class Batch:
    """Consecutive traces and what is known of each; what is not known is None."""

    traces: NDArray[Any]
    plaintext: Bytes | None = None
    ciphertext: Bytes | None = None
    key: Bytes | None = None
    nonce: Bytes | None = None
    ad: Bytes | None = None
    #: In a profile, the state's shares, as little-endian words, rows x shares.
    masks: Bytes | None = None
    #: 0 fixed, 1 random.
    group: NDArray[np.uint8] | None = None
    #: When the trace's batch was captured, in seconds since 1970.
    timestamp: NDArray[np.float64] | None = None

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: array for name in ARRAYS if (array := getattr(self, name)) is not None}


ARRAYS = tuple(item.name for item in fields(Batch))
#: Gives each trace of a batch another group than the capture did.
Regroup = Callable[[Batch], NDArray[np.uint8]]


def concatenated(batches: Sequence[Batch]) -> Batch:
    """With the arrays that all of them have."""
    names = set(ARRAYS).intersection(*(batch.arrays() for batch in batches))
    columns = {name: [getattr(batch, name) for batch in batches] for name in names}
    return Batch(**{name: np.concatenate(c) if c[1:] else c[0] for name, c in columns.items()})


@dataclass(frozen=True)
class Info:
    """What holds for all traces of a set."""

    #: "simulated", "measured", or "unknown" for another tool's file.
    origin: str = "unknown"
    #: From a stored code to the bench's unit.
    scale: float = 1.0
    #: Each region's first sample, and the one past its last.
    regions: dict[str, tuple[int, int]] = field(default_factory=dict)
    #: The capture's options, by their names.
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    #: The version of the emulator's model; None for measured traces.
    model_version: int | None = None
    compiler: str | None = None
    #: The settings that the scope really took.
    scope: dict[str, Any] = field(default_factory=dict)
    #: The first sample of each separate execution in a trace.
    windows: tuple[int, ...] = (0,)
    #: The codes at which a sample clips.
    code_range: tuple[int, int] | None = None
    #: Bench faults that were retried, by kind.
    retries: dict[str, int] = field(default_factory=dict)
    #: `capture` wrote the file, so its traces are the seed's, in order.
    resumable: bool = False
    elf: bytes | None = field(default=None, repr=False)
    #: The address of an instruction at which the capture saw traces take different paths.
    branch: int | None = None
    #: Results number samples as the file does, also after steps that crop or resample.
    _axis: Axis = field(default=Axis(), repr=False)

    def summary(self) -> dict[str, Any]:
        names = (item.name for item in fields(self) if item.name not in ("elf", "_axis"))
        return {name: getattr(self, name) for name in names}

    @cached_property
    def _capture(self) -> CaptureSettings:
        """`settings` as typed fields. Code reads these; files and JSON keep the dict."""
        return CaptureSettings.read(self.settings)

    @property
    def _has_exact_cycles(self) -> bool:
        """Whether each sample is known to be of one cycle of the emulator."""
        return self.origin == "simulated" and not (
            self._capture.filtered or self._capture.align_window
        )

    @property
    def _has_own_code(self) -> bool:
        return self._capture.has_own_code

    @cached_property
    def _stretches(self) -> tuple[list[int], list[str | None]]:
        """Where regions start or end, and the shortest one before, between and after those."""
        edges = sorted({edge for span in self.regions.values() for edge in span})
        names: list[str | None] = [None] * (len(edges) + 1)
        lengths = {name: stop - start for name, (start, stop) in self.regions.items()}
        shortest_first = sorted(lengths, key=lambda name: (lengths[name], len(name)))
        for name in reversed(shortest_first):
            first, last = (bisect_right(edges, edge) for edge in self.regions[name])
            names[first:last] = [name] * (last - first)
        return edges, names

    def region_at(self, sample: int) -> str | None:
        """The shortest region that holds the sample."""
        edges, names = self._stretches
        return names[bisect_right(edges, sample)]


class FileRows(NamedTuple):
    """The rows of a set that come from one file or live capture."""

    source: "TraceSet"
    start: int
    stop: int


class TraceSet(Result, ABC):
    """`len` traces of `samples` samples each, read in batches. Close it after use.

    `open_traces` gives one of a file or of arrays, and `stream` one of a bench.
    """

    name: str
    samples: int
    info: Info
    #: Which arrays its batches have.
    arrays: frozenset[str]
    #: Whether another machine can make the same traces from a pickle of this.
    _travels = False
    #: Whether reading it runs a bench.
    _is_live = False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _read(self, start: int, stop: int) -> Batch: ...

    def read(self, start: int = 0, stop: int | None = None) -> Batch:
        """The traces that the slice `start:stop` would give, in memory."""
        start, stop, _ = slice(start, stop).indices(len(self))
        return self._read(start, max(start, stop))

    @property
    def sample_numbers(self) -> NDArray[np.intp]:
        """For each of its samples, the file's number for it."""
        return self.info._axis.numbers(self.samples)

    def _as_stored(self) -> "TraceSet":
        """The set before any step changed its samples."""
        return self

    @property
    def _batch_traces(self) -> int:
        return min(max(BATCH_SAMPLES // self.samples, 1), MAX_BATCH_TRACES)

    def _spans(
        self, start: int, stops: Iterable[int], batches: int = 1
    ) -> Iterator[tuple[int, int]]:
        """The bounds of batches from `start` on, with one ending at each of `stops`."""
        for stop in (min(stop, len(self)) for stop in stops):
            while start < stop:
                end = min(stop, start + batches * self._batch_traces)
                yield start, end
                start = end

    def _files(self) -> list[FileRows]:
        return [FileRows(self, 0, len(self))]

    def _seen_branch(self) -> int | None:
        """Like `info.branch`, but up to date for a view of a live capture too."""
        branches = (file.source.info.branch for file in self._files())
        return min((branch for branch in branches if branch is not None), default=None)

    def _numbers(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """What these rows were called before any were left out."""
        return rows

    def _spread(self, most: int, pieces: int = 8) -> Batch:
        """Up to `most` traces, from all over the set; of a live one, from its start."""
        if len(self) <= most or self._is_live:
            return concatenated(
                [self.read(*span) for span in self._spans(0, [most])] or [self.read()]
            )
        starts = np.linspace(0, len(self) - (each := max(most // pieces, 1)), pieces).astype(int)
        return concatenated([self.read(start, start + each) for start in starts[:most]])

    def batches(self) -> Iterator[Batch]:
        """All traces in order, in bounded memory."""
        return (self._read(*span) for span in self._spans(0, [len(self)]))

    def connect(self) -> None:
        """Complete `info`. A live capture learns part of it from its bench."""
        return

    def warnings(self) -> list[str]:
        """What a reader of any result from these traces should know."""
        return []

    def _array_notes(self) -> list[str]:
        """Those warnings that tell of an array that was dropped, or chosen among several."""
        return []

    def _doubts(self) -> list[str]:
        """Reasons why a test of these traces that finds no leak shows nothing."""
        return []

    def close(self) -> None:
        return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{self.name}: {len(self):,} {self.info.origin} traces of {self.samples:,} samples>"
