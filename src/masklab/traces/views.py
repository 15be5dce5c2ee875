"""Trace sets made of others: joined, with ranges left out, or with an array changed."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from masklab.errors import InputError
from masklab.traces.base import Batch, TraceSet

#: Settings in which sets may differ and still be analysed as one.
FREE_SETTINGS = {"traces", "key", "fixed", "fixed2"}


class Joined(TraceSet):
    """The traces of several sets in turn, without those in the `excluded` ranges."""

    def __init__(self, sets: Sequence[TraceSet], excluded: Sequence[tuple[int, int]] = ()) -> None:
        first = sets[0]
        for index, other in enumerate(sets):
            for earlier in sets[:index]:
                _require_alike(earlier, other)
        self.sets, self.samples = sets, first.samples
        self._travels = all(part._travels for part in sets)
        self.name = " + ".join(part.name for part in sets)
        self.arrays = frozenset.intersection(*(part.arrays for part in sets))
        # A seed stands for every trace of a capture, in order.
        self.info = replace(first.info, seed=first.info.seed if len(sets) == 1 else None)
        total = sum(map(len, sets))
        for start, stop in excluded:
            if start >= total:
                raise InputError(f"Cannot leave out {start}:{stop}: there are {total} traces.")
        self._pieces, offset = [], 0
        for part in sets:
            kept_from = offset
            for start, stop in [*sorted(excluded), (total, total)]:
                kept_to = min(start, offset + len(part))
                if kept_from < kept_to:
                    self._pieces.append((part, kept_from - offset, kept_to - offset))
                kept_from = max(kept_from, stop)
            offset += len(part)

    @classmethod
    def part(cls, traces: TraceSet, start: int, stop: int) -> "Joined":
        return cls(
            [traces], [(low, high) for low, high in ((0, start), (stop, len(traces))) if low < high]
        )

    @property
    def _batch_traces(self) -> int:
        return min(part._batch_traces for part in self.sets)

    def __len__(self) -> int:
        return sum(stop - start for _, start, stop in self._pieces)

    def _read(self, start: int, stop: int) -> Batch:
        batches = []
        for part, first, last in self._pieces:
            if start < last - first and stop > 0:
                batches.append(part.read(first + max(start, 0), min(first + stop, last)))
            start, stop = start - (last - first), stop - (last - first)
        batches = batches or [self.sets[0].read(0, 0)]
        columns = {name: [getattr(batch, name) for batch in batches] for name in self.arrays}
        return Batch(**{name: np.concatenate(c) if c[1:] else c[0] for name, c in columns.items()})

    def warnings(self) -> list[str]:
        notes = [note for part in self.sets for note in part.warnings()]
        inputs = {
            (part.info.settings.get("key"), part.info.settings.get("fixed")) for part in self.sets
        }
        if len(inputs) > 1 and "group" in self.arrays:
            notes.append(
                "The files differ in key or fixed input, which weakens the test. "
                "Capture them with the same --key and --fixed."
            )
        if left_out := sum(map(len, self.sets)) - len(self):
            notes.append(f"{left_out:,} traces were left out.")
        return notes

    def close(self) -> None:
        for part in self.sets:
            part.close()


def _require_alike(one: TraceSet, other: TraceSet) -> None:
    def facts(traces: TraceSet) -> dict[str, object]:
        info = traces.info
        settings = {name: v for name, v in info.settings.items() if name not in FREE_SETTINGS}
        return settings | {
            "samples": traces.samples,
            "origin": info.origin,
            "scale": info.scale,
            "windows": info.windows,
        }

    both, first, second = f"{one.name} and {other.name}", facts(one), facts(other)
    for name in first.keys() & second.keys():
        if first[name] != second[name]:
            raise InputError(
                f"{both} differ in {name}: {first[name]} and {second[name]}. Analyse them apart, "
                "or set them side by side with `masklab report`."
            )
    starts = one.read(0, 2), other.read(0, 2)
    repeats = len(starts[0].traces) and np.array_equal(starts[0].traces, starts[1].traces)
    if repeats and (one.info.settings.get("noise") != 0 or one.info.seed == other.info.seed):
        raise InputError(f"{both} hold the same traces, which would count twice. Drop one of them.")


class Mapped(TraceSet):
    """A set whose batches pass through a function."""

    def __init__(self, source: TraceSet, function: Callable[[Batch], Batch]) -> None:
        self.source, self._function = source, function
        self.name, self.info, self._travels = source.name, source.info, source._travels
        example = self._read(0, 0)
        self.samples, self.arrays = example.traces.shape[1], frozenset(example.arrays())

    def __len__(self) -> int:
        return len(self.source)

    @property
    def _batch_traces(self) -> int:
        return self.source._batch_traces

    def _read(self, start: int, stop: int) -> Batch:
        return self._function(self.source.read(start, stop))

    def warnings(self) -> list[str]:
        return self.source.warnings()

    def close(self) -> None:
        self.source.close()
