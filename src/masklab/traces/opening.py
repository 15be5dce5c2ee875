"""From the files and options that a user names to one trace set, and back to a file."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from masklab.errors import InputError, warn
from masklab.files import PathLike, atomic
from masklab.traces import formats
from masklab.traces.align import aligned
from masklab.traces.base import TraceSet
from masklab.traces.derived import Joined, Mapped
from masklab.traces.stored import Locations, StoredTraces
from masklab.validation import NUMBER

Source = TraceSet | PathLike
Sources = Source | Sequence[Source]
END = 2**62


def _range(value: object) -> object:
    if isinstance(value, str):
        bounds = re.fullmatch(r"\s*(\d*)\s*:\s*(\d*)\s*", value)
        value = bounds and (int(bounds[1] or 0), int(bounds[2] or END))
    is_pair = isinstance(value, tuple | list) and [type(bound) for bound in value] == [int, int]
    if not (is_pair and 0 <= value[0] < value[1]):  # type: ignore[index]
        raise InputError("Write START:STOP, counted from 0, with STOP the first that is not meant.")
    return value


Range = Annotated[tuple[int, int], BeforeValidator(_range)]
Ranges = Annotated[
    list[Range], BeforeValidator(lambda text: text.split(",") if isinstance(text, str) else text)
]


class ReadOptions(Locations):
    exclude: Ranges = Field([], description="Traces to leave out, as in 1000:2000,5000:.")
    align: bool = Field(False, description="Shift each trace to match a typical one.")
    align_window: Range | None = Field(
        None, description="The samples to match, as in 700:1500; by default chosen."
    )
    max_shift: Annotated[int, NUMBER] | None = Field(
        None, ge=0, description="The longest shift, in samples; by default a sixth of a trace."
    )


def as_list(sources: Sources) -> list[Source]:
    listed = [sources] if isinstance(sources, TraceSet | str | os.PathLike) else list(sources)
    if not listed or not all(isinstance(item, TraceSet | str | os.PathLike) for item in listed):
        raise InputError(
            "Give a trace set or a file's path, or a list of them. For arrays, use TTest."
        )
    return listed


def _combine(sources: Sources, options: ReadOptions, owned: ExitStack) -> TraceSet:
    listed = as_list(sources)
    located = options.model_dump(include=set(Locations.model_fields), exclude_none=True)
    if located and all(isinstance(item, TraceSet) for item in listed):
        warn(f"The option '{next(iter(located))}' has no effect on a set that is open already.")
    sets = [
        item
        if isinstance(item, TraceSet)
        else owned.enter_context(StoredTraces(Path(item), options))
        for item in listed
    ]
    for part in sets:
        part.connect()
    traces = Joined(sets, options.exclude) if sets[1:] or options.exclude else sets[0]
    if options.align or options.align_window or options.max_shift is not None:
        return aligned(traces, options.align_window, options.max_shift)
    return traces


def open_traces(sources: Sources, options: ReadOptions) -> TraceSet:
    with ExitStack() as owned:
        traces = _combine(sources, options, owned)
        owned.pop_all()
        return traces


@contextmanager
def borrowed(sources: Sources, options: ReadOptions) -> Iterator[TraceSet]:
    """Closes the files that it opened, and leaves open the sets that it was given."""
    with ExitStack() as owned:
        traces = _combine(sources, options, owned)
        if not len(traces):
            raise InputError(f"{traces.name} holds no traces yet. Capture some, with --resume.")
        try:
            yield traces
        except InputError as error:
            # An array that an analysis misses may be there, and unreadable.
            error.args = (" ".join([str(error), *traces._array_notes()]),)
            raise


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
