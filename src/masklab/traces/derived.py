"""Trace sets made of others: joined, with ranges left out, or with an array changed."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from masklab.errors import InputError
from masklab.traces.base import Batch, FileRows, Info, TraceSet, concatenated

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
        self._is_live = any(part._is_live for part in sets)
        self.info = _joint_info(sets) if sets[1:] else first.info
        total = sum(map(len, sets))
        for start, stop in excluded:
            if start >= total:
                raise InputError(f"Cannot leave out {start}:{stop}: there are {total} traces.")
        self._pieces, offset = [], 0
        #: Where each piece starts, were nothing left out.
        self._starts = []
        for part in sets:
            kept_from = offset
            for start, stop in [*sorted(excluded), (total, total)]:
                kept_to = min(start, offset + len(part))
                if kept_from < kept_to:
                    self._pieces.append((part, kept_from - offset, kept_to - offset))
                    self._starts.append(kept_from)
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
        arrays = concatenated(batches or [self.sets[0].read(0, 0)]).arrays()
        return Batch(**{name: arrays[name] for name in self.arrays})

    def _files(self) -> list[FileRows]:
        files: list[FileRows] = []
        count = 0
        for part, first, last in self._pieces:
            for source, start, stop in part._files():
                if (rows := min(stop, last) - max(start, first)) > 0:
                    goes_on = files and files[-1].source is source
                    start, count = files.pop().start if goes_on else count, count + rows
                    files.append(FileRows(source, start, count))
        return files

    def _numbers(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        firsts = np.cumsum([0, *(stop - start for _, start, stop in self._pieces)])[:-1]
        pieces = np.searchsorted(firsts, rows, "right") - 1
        return rows + (self._starts - firsts)[pieces]

    def warnings(self) -> list[str]:
        notes = [note for part in self.sets for note in part.warnings()]
        inputs = {(part.info._capture.key, part.info._capture.fixed) for part in self.sets}
        if len(inputs) > 1 and "group" in self.arrays:
            notes.append(
                "The files differ in key or fixed input, which weakens the test. "
                "Capture them with the same --key and --fixed."
            )
        if _builds(self.sets)[1:]:
            notes.append("The files are of different builds, so leaks get no source lines.")
        notes += self._lacking()
        if left_out := sum(map(len, self.sets)) - len(self):
            notes.append(f"{left_out:,} traces were left out.")
        return notes

    def _array_notes(self) -> list[str]:
        return [note for part in self.sets for note in part._array_notes()] + self._lacking()

    def _lacking(self) -> list[str]:
        names = frozenset.union(*(part.arrays for part in self.sets)) - self.arrays - {"timestamp"}
        return [
            f"{next(part.name for part in self.sets if name not in part.arrays)} has no {name}, so "
            "that of the other files is not used."
            for name in sorted(names)
        ]

    def close(self) -> None:
        for part in self.sets:
            part.close()


def _builds(sets: Sequence[TraceSet]) -> list[bytes]:
    return list({part.info.elf for part in sets if part.info.elf})


def _joint_info(sets: Sequence[TraceSet]) -> Info:
    """That of the longest set, so that their order does not matter."""
    longest = max(sets, key=lambda part: (len(part), repr(part.info.summary())))
    builds = _builds(sets)
    return replace(
        longest.info,
        seed=None,  # a seed stands for every trace of a capture, in order
        elf=builds[0] if len(builds) == 1 else None,
        branch=min((s.info.branch for s in sets if s.info.branch is not None), default=None),
    )


def _require_alike(one: TraceSet, other: TraceSet) -> None:
    def facts(traces: TraceSet) -> dict[str, object]:
        info = traces.info
        settings = {name: v for name, v in info.settings.items() if name not in FREE_SETTINGS}
        return settings | {
            "samples": traces.samples,
            "origin": info.origin,
            "scale": info.scale,
            "windows": info.windows,
            "emulator model": info.model_version,
        }

    both, first, second = f"{one.name} and {other.name}", facts(one), facts(other)
    for name in sorted(first.keys() & second.keys()):
        if first[name] != second[name]:
            raise InputError(
                f"{both} differ in {name}: {first[name]} and {second[name]}. Analyse them apart, "
                "or set them side by side with `masklab report`."
            )
    if _builds([one, other])[1:] and (one.info._has_own_code or other.info._has_own_code):
        raise InputError(
            f"{both} are of different firmware. Analyse them apart, or set them side by side "
            "with `masklab report`."
        )
    start, other_start = one.read(0, 2), other.read(0, 2)
    for name in sorted((one.arrays & other.arrays) - {"traces"}):
        shape, other_shape = (getattr(batch, name).shape[1:] for batch in (start, other_start))
        if shape != other_shape:
            raise InputError(
                f"{both} differ in the bytes of their {name}: {shape[0]} and {other_shape[0]}. "
                "Analyse them apart."
            )
    are_blank = (start.traces == start.traces[:, :1]).all()
    repeats = not are_blank and np.array_equal(start.traces, other_start.traces)
    if repeats and (one.info._capture.noise != 0 or one.info.seed == other.info.seed):
        raise InputError(f"{both} hold the same traces, which would count twice. Drop one of them.")


class Mapped(TraceSet):
    """A set whose batches pass through a function."""

    def __init__(self, source: TraceSet, function: Callable[[Batch], Batch]) -> None:
        self.source, self._function = source, function
        self.name, self.info, self._travels = source.name, source.info, source._travels
        self._is_live = source._is_live
        example = self._read(0, 0)
        self.samples, self.arrays = example.traces.shape[1], frozenset(example.arrays())

    def __len__(self) -> int:
        return len(self.source)

    @property
    def _batch_traces(self) -> int:
        return self.source._batch_traces

    def _read(self, start: int, stop: int) -> Batch:
        return self._function(self.source.read(start, stop))

    def _as_stored(self) -> TraceSet:
        return self.source._as_stored()

    def _files(self) -> list[FileRows]:
        return self.source._files()

    def _numbers(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        return self.source._numbers(rows)

    def warnings(self) -> list[str]:
        return self.source.warnings()

    def _array_notes(self) -> list[str]:
        return self.source._array_notes()

    def _doubts(self) -> list[str]:
        return self.source._doubts()

    def close(self) -> None:
        self.source.close()


class InMemory(TraceSet):
    """A copy of a set, which can be sent to another machine."""

    _travels = True

    def __init__(self, source: TraceSet) -> None:
        self.name, self.info, self.samples = source.name, source.info, source.samples
        self.arrays, self._batch = source.arrays, source.read()

    def __len__(self) -> int:
        return len(self._batch.traces)

    def _read(self, start: int, stop: int) -> Batch:
        return Batch(**{name: rows[start:stop] for name, rows in self._batch.arrays().items()})
