"""What all figures share. matplotlib is slow to import, so it waits until a figure is drawn."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from masklab.stats.inputs import Floats
from masklab.traces.base import Info

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.text import Text

WIDE, HALF = 9.6, 4.7
CURVE, MODEL, LIMIT, BAND = "#1f5fa8", "#e69f00", "#c0392b", "#eef1f5"
STYLE: Any = {"svg.fonttype": "none", "font.size": 9, "font.family": "sans-serif"}
#: A longer curve is drawn as the lowest and highest value of this many stretches.
CURVE_POINTS = 900
MOST_REGIONS, LETTER_INCHES = 24, 0.08
#: The labels of a curve against samples, and of a threshold of t. No legend shows such labels.
SAMPLES, THRESHOLD = "_samples", "_threshold"


def panels(
    width: float, height: float, rows: int = 1, columns: int = 1, share_x: bool = True
) -> tuple[Figure, list[Axes]]:
    from masklab.reporting.notebook_figure import NotebookFigure

    figure = NotebookFigure(figsize=(width, height), layout="constrained")
    axes = list(figure.subplots(rows, columns, sharex=share_x, squeeze=False).flat)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def origin(info: Info) -> str:
    return f"{info.origin} traces" if info.origin != "unknown" else "traces of unknown origin"


def cleaned(info: Info) -> str | None:
    steps = info._capture.steps
    return f"The traces were cleaned by these steps: {'; '.join(steps)}." if steps else None


def drawable(t: Floats, limit: float) -> Floats:
    """An infinite t, from a sample without noise, is drawn as the tallest peak."""
    tallest = 1.2 * max(np.abs(t[np.isfinite(t)]).max(initial=0), 2 * limit)
    return np.nan_to_num(t, nan=0, posinf=tallest, neginf=-tallest)


def extremes(curve: Floats, start: int, stop: int) -> NDArray[np.intp]:
    """The samples of that part to draw: all, or the lowest and the highest of each stretch."""
    if stop - start <= 2 * CURVE_POINTS:
        return np.arange(start, stop)
    width = -(-(stop - start) // CURVE_POINTS)
    stretches = np.pad(curve[start:stop], (0, -(stop - start) % width), "edge").reshape(-1, width)
    found = np.column_stack([stretches.argmin(axis=1), stretches.argmax(axis=1)])
    return np.unique([start, stop - 1, *(found + np.arange(start, stop, width)[:, None]).ravel()])


def plot_samples(panel: Axes, curve: Floats, info: Info, **style: Any) -> Line2D:
    """Against the file's sample numbers. Each point is a true sample, and zooming brings more."""
    axis, shown = info._axis, extremes(curve, 0, len(curve))
    (line,) = panel.plot(axis.exact(shown.astype(float)), curve[shown], label=SAMPLES, **style)

    def zoom(zoomed: Axes) -> None:
        low, high = ((edge - axis.first) / axis.step for edge in sorted(zoomed.get_xlim()))
        start, stop = np.clip([np.floor(low), np.ceil(high) + 1], 0, len(curve)).astype(int)
        shown = extremes(curve, start, stop)
        line.set_data(axis.exact(shown.astype(float)), curve[shown])

    _on_zoom(panel, zoom)
    return line


def _on_zoom(panel: Axes, action: Callable[[Axes], None]) -> None:
    for sibling in panel.get_shared_x_axes().get_siblings(panel):
        sibling.callbacks.connect("xlim_changed", action)


def sample_limits(info: Info, samples: int) -> tuple[float, float]:
    return info._axis.exact(0), info._axis.exact(max(samples - 1, 1))


def shown_regions(regions: dict[str, tuple[int, int]]) -> dict[str, tuple[int, int]]:
    """Choose the finest division into regions that still leaves room for names."""

    def holds(outer: tuple[int, int], inner: tuple[int, int]) -> bool:
        return outer != inner and outer[0] <= inner[0] and inner[1] <= outer[1]

    depths = {
        name: sum(holds(other, span) for other in regions.values())
        for name, span in regions.items()
    }
    shown: dict[str, tuple[int, int]] = {}
    for depth in sorted(set(depths.values())):
        level = {name: span for name, span in regions.items() if depths[name] <= depth}
        leaves = {
            n: s for n, s in level.items() if not any(holds(s, inner) for inner in level.values())
        }
        if len(leaves) <= MOST_REGIONS or not shown:
            shown = leaves
    return shown


def _place_names(names: dict[Text, tuple[float, float]], panel: Axes) -> None:
    """Each over the part of its region that is in view, and upright if it is too wide for that."""
    low, high = sorted(panel.get_xlim())
    letters = panel.figure.bbox.width / panel.figure.dpi / LETTER_INCHES
    for name, (start, end) in names.items():
        start, end = max(start, low), min(end, high)
        fits = (end - start) / (high - low) * letters > len(name.get_text())
        name.set(x=(start + end) / 2, visible=start < end, rotation=0 if fits else 90)


def mark_regions(axes: list[Axes], info: Info) -> None:
    """The names are placed when the limits are set."""
    names = {}
    for index, (name, span) in enumerate(shown_regions(info.regions).items()):
        start, end = (info._axis.exact(edge) for edge in span)
        for panel in axes:
            panel.axvspan(start, end, color=BAND if index % 2 == 0 else "#dfe5ec", lw=0, zorder=0)
        text = axes[0].text(
            (start + end) / 2,
            1.02,
            name,
            transform=axes[0].get_xaxis_transform(),
            ha="center",
            va="bottom",
            fontsize=8,
            parse_math=False,
        )
        names[text] = start, end
    _on_zoom(axes[0], partial(_place_names, names))
    for boundary in info.windows[1:]:
        for panel in axes:
            panel.axvline(info._axis.exact(boundary), color="0.3", lw=0.8, ls=":")
