"""From the files and options that a user names to one trace set, and back to a file."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from masklab.errors import InputError, warn
from masklab.files import PathLike, atomic
from masklab.traces import cleaning, formats, ranges
from masklab.traces.base import TraceSet
from masklab.traces.cleaning import CLEAN, Steps
from masklab.traces.cleaning.align import by_whole_samples
from masklab.traces.cleaning.base import Fitted
from masklab.traces.cleaning.crop import crop
from masklab.traces.derived import Joined, Mapped
from masklab.traces.given import ARRAYS_NAME, Arrays
from masklab.traces.locating import Locations, Preferences
from masklab.traces.ranges import Range, Ranges
from masklab.traces.selection import Selected
from masklab.traces.stored import NEITHER, StoredTraces
from masklab.validation import NUMBER

Source = TraceSet | PathLike | Arrays
Sources = Source | Sequence[Source]
_SOURCE_TYPES = (TraceSet, str, os.PathLike, np.ndarray, Mapping)


class ReadOptions(Locations):
    exclude: Ranges = Field([], description="Traces to leave out, as in 1000:2000,5000:.")
    align: bool = Field(
        False, description="Shift each trace by whole samples to match a typical one."
    )
    align_window: Range | None = Field(
        None, description="The samples to match, as in 700:1500; by default chosen."
    )
    max_shift: Annotated[int, NUMBER] | None = Field(
        None, ge=0, description="The longest shift, in samples; by default a sixth of a trace."
    )
    clean: Steps = Field([], description=CLEAN)
    samples: Range | None = Field(None, description="Use only these samples, as in 700:1500.")
    region: str | None = Field(None, description="Use only the samples of this region.")

    def steps(self) -> list[Callable[[TraceSet], Fitted]]:
        """In the order in which they apply."""
        crops = [ranges.text(self.samples)] if self.samples else []
        steps: list[Callable[[TraceSet], Fitted]] = []
        if self.align or self.align_window or self.max_shift is not None:
            steps.append(
                partial(by_whole_samples, window=self.align_window, max_shift=self.max_shift)
            )
        steps += [partial(cleaning.fitted, step) for step in self.clean]
        crops += [self.region] if self.region else []
        return steps + [partial(crop, samples_or_region=each) for each in crops]


def as_list(sources: Sources) -> list[Source]:
    listed: list[Any] = list(sources) if isinstance(sources, list | tuple) else [sources]
    if isinstance(sources, Iterator):
        listed = list(sources)
    are_rows = bool(listed[1:]) and all(isinstance(n, np.ndarray) and n.ndim == 1 for n in listed)
    if are_rows and len({row.shape for row in listed}) == 1:
        return [np.stack(listed)]
    if not listed or not all(isinstance(item, _SOURCE_TYPES) for item in listed):
        raise InputError("Give a file's path, a trace set or a numpy array, or a list of them.")
    return listed


def path_of(source: Source) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


def name_of(source: Source) -> str:
    if isinstance(source, TraceSet):
        return source.name
    return path.name if (path := path_of(source)) else ARRAYS_NAME


def _opened(
    item: Source, options: ReadOptions, preferences: Preferences, owned: ExitStack
) -> TraceSet:
    if not isinstance(item, TraceSet):
        source = Path(item) if isinstance(item, str | os.PathLike) else item
        return owned.enter_context(StoredTraces(source, options, preferences))
    item.connect()
    if options.key is None:
        return item
    if options.key.array.ndim > 1:
        raise InputError("A set that is open already takes one key. Give its keys to open_traces.")
    key = options.key.array.astype(np.uint8)
    return Mapped(item, lambda batch: replace(batch, key=np.tile(key, (len(batch.traces), 1))))


def _with_two_labels(traces: TraceSet, labels: list[str]) -> TraceSet:
    if "group" not in traces.arrays:
        raise InputError(f"{traces.name} has no labels for --groups. Say where with --group-at.")
    reason = f"have neither the label {labels[0]} nor {labels[1]}"
    kept = Selected(traces, lambda batch: batch.arrays()["group"] != NEITHER, reason)
    if not len(kept):
        raise InputError(f"All traces of {traces.name} {reason}. Check --groups.")
    return kept


def _joined(
    sources: Sources, options: ReadOptions, preferences: Preferences, owned: ExitStack
) -> TraceSet:
    listed = as_list(sources)
    located = [
        name
        for name in Locations.model_fields
        if getattr(options, name) and name != "key" and (name != "groups" or options.labels)
    ]
    is_open = all(isinstance(item, TraceSet) for item in listed)
    if located and is_open:
        warn(f"The option '{located[0]}' has no effect on a set that is open already.")
    sets = [_opened(item, options, preferences, owned) for item in listed]
    traces = Joined(sets, options.exclude) if sets[1:] or options.exclude else sets[0]
    return _with_two_labels(traces, options.labels) if options.labels and not is_open else traces


def _cleaned(sets: list[TraceSet], options: ReadOptions) -> list[TraceSet]:
    """Each step learns from the first set, so that all come out alike."""
    for fit in options.steps():
        sets = list(map(fit(sets[0]), sets))
    return sets


def _combine(sources: Sources, options: ReadOptions, owned: ExitStack) -> TraceSet:
    return _cleaned([_joined(sources, options, Preferences(), owned)], options)[0]


def open_traces(sources: Sources, options: ReadOptions) -> TraceSet:
    with ExitStack() as owned:
        traces = _combine(sources, options, owned)
        owned.pop_all()
        return traces


@contextmanager
def _in_use(*sets: TraceSet) -> Iterator[None]:
    for traces in sets:
        if not len(traces):
            raise InputError(f"{traces.name} holds no traces yet. Capture some, with --resume.")
    try:
        yield
    except InputError as error:
        # An array that an analysis misses may be there, and unreadable.
        notes = dict.fromkeys(note for traces in sets for note in traces._array_notes())
        error.args = (" ".join([str(error), *notes]),)
        raise


@contextmanager
def borrowed(sources: Sources, options: ReadOptions) -> Iterator[TraceSet]:
    """Closes the files that it opened, and leaves open the sets that it was given."""
    with ExitStack() as owned, _in_use(traces := _combine(sources, options, owned)):
        yield traces


@contextmanager
def borrowed_with_profile(
    profile: tuple[Sources, ReadOptions], sources: Sources, options: ReadOptions
) -> Iterator[list[TraceSet]]:
    """A set to learn from, and one to attack. Both are cleaned alike."""
    with ExitStack() as owned:
        known = _joined(*profile, Preferences(profiling_set=True, masks=True), owned)
        sets = [known, _joined(sources, options, Preferences(masks=True), owned)]
        if options.steps() and known.samples != sets[1].samples:
            raise InputError(
                f"The profile has {known.samples:,} samples, and {sets[1].name} has "
                f"{sets[1].samples:,}. Capture both alike."
            )
        with _in_use(*(sets := _cleaned(sets, options))):
            yield sets


def warn_of_arrays(traces: TraceSet) -> None:
    """For a command whose result has no warnings: which arrays were dropped or chosen."""
    for note in traces._array_notes():
        warn(note)


def save(traces: TraceSet, path: Path, without_key: bool) -> None:
    info = replace(traces.info, resumable=False)
    if without_key:
        traces = Mapped(traces, lambda batch: replace(batch, key=None))
        settings = {name: value for name, value in info.settings.items() if name != "key"}
        info = replace(info, seed=None, settings=settings)
    write = formats.by_suffix(path, "write").write
    warn_of_arrays(traces)
    with atomic(path) as scratch:
        write(scratch, traces, info)
        # A live capture learns of a branch only while it is read, after the header was written.
        if info.branch is None and (branch := traces._seen_branch()) is not None:
            write(scratch, traces, replace(info, branch=branch))
