"""What all figures share. matplotlib is slow to import, so it waits until a figure is drawn."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from masklab.stats.inputs import Floats
from masklab.traces.base import Info

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDE, HALF = 9.6, 4.7
CURVE, MODEL, LIMIT, BAND = "#1f5fa8", "#e69f00", "#c0392b", "#eef1f5"
STYLE: Any = {"svg.fonttype": "none", "font.size": 9, "font.family": "sans-serif"}
#: A longer curve is drawn as the lowest and highest value of this many stretches.
CURVE_POINTS = 900
MOST_REGIONS = 24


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


def envelope(curve: Floats, info: Info) -> tuple[Floats, Floats]:
    """Against the file's sample numbers."""
    if len(curve) <= 2 * CURVE_POINTS:
        return info._axis.exact(np.arange(len(curve), dtype=float)), curve
    starts = np.linspace(0, len(curve), CURVE_POINTS, endpoint=False).astype(int)
    extremes = [np.minimum.reduceat(curve, starts), np.maximum.reduceat(curve, starts)]
    return info._axis.exact(np.repeat(starts, 2).astype(float)), np.column_stack(extremes).ravel()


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


def mark_regions(axes: list[Axes], info: Info, samples: int) -> None:
    for index, (name, span) in enumerate(shown_regions(info.regions).items()):
        start, end = (info._axis.exact(edge) for edge in span)
        for panel in axes:
            panel.axvspan(start, end, color=BAND if index % 2 == 0 else "#dfe5ec", lw=0, zorder=0)
        fits = (span[1] - span[0]) / samples > 0.0085 * len(name)
        axes[0].text(
            (start + end) / 2,
            1.02,
            name,
            transform=axes[0].get_xaxis_transform(),
            ha="center",
            va="bottom",
            fontsize=8,
            rotation=0 if fits else 90,
            parse_math=False,
        )
    for boundary in info.windows[1:]:
        for panel in axes:
            panel.axvline(info._axis.exact(boundary), color="0.3", lw=0.8, ls=":")
