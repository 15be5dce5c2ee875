"""Keeps regions, windows and sample numbers true where traces are cropped or resampled."""

from dataclasses import replace

from masklab.traces.axis import Axis
from masklab.traces.base import Info


def moved(info: Info, first: float, step: float, samples: int) -> Info:
    """The info of `samples` samples, of which the n-th stands where `first + step · n` stood.
    A region that is cut keeps what is left."""
    axis = Axis(first, step)
    whole = {name: tuple(map(axis.position, span)) for name, span in info.regions.items()}
    spans = {
        name: (max(start, 0), min(stop, samples))
        for name, (start, stop) in whole.items()
        if max(start, 0) < min(stop, samples) or 0 <= start == stop <= samples
    }
    # A sample goes by the shortest region that holds it. One that is cut down to the span of a
    # region within it is dropped, or the two could no longer be told apart.
    lengths = {name: stop - start for name, (start, stop) in info.regions.items()}
    shortest = {spans[name]: lengths[name] for name in sorted(spans, key=lambda n: -lengths[n])}
    regions = {name: span for name, span in spans.items() if lengths[name] == shortest[span]}
    windows = (0, *(start for start in map(axis.position, info.windows) if 0 < start < samples))
    # These count the capture's samples, also in a file that was cropped before.
    captured = info._capture.axis.then(axis)
    settings = info.settings | {"crop": [int(captured.first), int(captured.exact(samples - 1)) + 1]}
    if captured.step != 1 or "sample_step" in settings:
        settings["sample_step"] = captured.step
    return replace(
        info,
        regions=regions,
        windows=windows,
        settings=settings,
        resumable=False,
        _axis=info._axis.then(axis),
    )
