"""Keeps a range of samples, or a region."""

from dataclasses import replace

from masklab.errors import InputError, nearest
from masklab.traces import ranges
from masklab.traces.base import TraceSet
from masklab.traces.cleaning.base import Fitted, noted
from masklab.traces.derived import Mapped
from masklab.traces.numbering import moved


def positions(source: TraceSet, numbers: tuple[int, int]) -> tuple[int, int]:
    """Where a range of the file's samples lies in a set that may be cropped or resampled."""
    axis = source.info._axis
    start, stop = (min(max(axis.position(each), 0), source.samples) for each in numbers)
    first, last = axis.number(0), axis.number(source.samples - 1)
    if start == stop or last + max(axis.step, 1) < numbers[1] < ranges.END:
        raise InputError(
            f"{source.name} has the samples {first}:{last + 1}, and {ranges.text(numbers)} does "
            "not lie within them."
        )
    return start, stop


def _region(source: TraceSet, name: str) -> tuple[int, int]:
    regions, (first, _, last) = source.info.regions, name.partition("..")
    if not regions:
        raise InputError(f"{source.name} has no regions. Give samples, as in 700:1500.")
    for each in (name,) if name in regions else (first, last or first):
        if each not in regions:
            raise InputError(f"{source.name} has no region '{each}'. {nearest(each, regions)}")
    start, stop = regions.get(name) or (regions[first][0], regions[last][1])
    if start >= stop:
        raise InputError(f"The region {name} has no samples in {source.name}. Choose another.")
    return start, stop


def cropped(source: TraceSet, start: int, stop: int) -> TraceSet:
    """`start` and `stop` count the set's own samples."""
    result = Mapped(source, lambda batch: replace(batch, traces=batch.traces[:, start:stop]))
    result.info = moved(source.info, start, 1, stop - start)
    return result


def crop(source: TraceSet, samples_or_region: str) -> Fitted:
    if ":" in samples_or_region and samples_or_region not in source.info.regions:
        span = positions(source, ranges.parsed(samples_or_region))
    else:
        span = _region(source, samples_or_region)

    def apply(traces: TraceSet) -> TraceSet:
        result = cropped(traces, *span)
        result.info = noted(result.info, f"crop {samples_or_region}")
        return result

    return apply
