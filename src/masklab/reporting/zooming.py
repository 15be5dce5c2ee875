"""What a page needs to zoom its curves: their samples, and the scripts of Bokeh. curves.js
draws."""

import base64
import gzip
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from masklab.assess.results import TvlaResult
from masklab.assess.sample_places import sample_places
from masklab.reporting.canvas import CURVE, LIMIT, MODEL, drawable, origin, shown_regions
from masklab.reporting.kinds.tvla_result import curves_by_sample
from masklab.stats.inputs import Floats

#: A run with more values than this keeps its picture, since the page would take too long to open.
MOST_VALUES = 4_000_000


def _packed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()


def _column(values: ArrayLike) -> str:
    return _packed(np.asarray(values, "<i4").tobytes())


def _hundredths(curve: Floats) -> str:
    """They take half the room of floats, once packed."""
    return _column(np.rint(100 * curve).clip(-(2**30), 2**30))


@cache
def library() -> str:
    """Only read, since importing Bokeh would take a second."""
    files = (f"bokeh/server/static/js/{name}.min.js" for name in ("bokeh", "bokeh-api"))
    texts = (Path(str(distribution("bokeh").locate_file(file))).read_bytes() for file in files)
    return _packed(b";\n".join(texts))


def curves(result: TvlaResult) -> dict[str, Any] | None:
    shown, axis = curves_by_sample(result), result.info._axis
    if len(shown) * result.t.shape[1] > MOST_VALUES:
        return None
    simulated = [] if result.simulated_t is None else list(result.simulated_t)
    overlay = "; orange: simulated" if simulated else ""
    panels = [
        {
            "label": f"t, {test.label}" if test.order else "χ², as |t|",
            "thresholds": [test.threshold, -test.threshold][: 1 + bool(test.order)],
            "lines": [
                _hundredths(drawable(each, test.threshold))
                for each in (curve, *simulated[number : number + 1])
            ],
        }
        for number, (curve, test) in enumerate(shown)
    ]
    data: dict[str, Any] = {
        "panels": panels,
        "colours": {"lines": [CURVE, MODEL], "threshold": LIMIT},
        "caption": f"sample ({origin(result.info)}; dashed: threshold{overlay})",
        "first": axis.first,
        "step": axis.step,
        "bands": list(shown_regions(result.info.regions).items()),
        "regions": sorted(result.info.regions.items(), key=lambda each: each[1][1] - each[1][0]),
    }
    if found := sample_places(result):
        data |= {
            "cycleSteps": _column(np.diff(found.cycles, prepend=0)),
            "placeIndices": _column(found.indices),
            "places": [f"{place.instruction or '?'} · {place}" for place in found.places],
            "isExact": result.info._has_exact_cycles and not result._is_blurred,
        }
    return data
