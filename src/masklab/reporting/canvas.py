"""What all figures share."""

import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from masklab.traces.base import Info

WIDE, HALF = 9.6, 4.7
CURVE, MODEL, LIMIT, BAND = "#1f5fa8", "#e69f00", "#c0392b", "#eef1f5"
STYLE: Any = {"svg.fonttype": "none", "font.size": 9, "font.family": "sans-serif"}


class Plot(Figure):
    """Shows itself in a notebook, also where pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def panels(
    width: float, height: float, rows: int = 1, columns: int = 1
) -> tuple[Figure, list[Axes]]:
    figure = Plot(figsize=(width, height), layout="constrained")
    axes = list(figure.subplots(rows, columns, sharex=True, squeeze=False).flat)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def origin(info: Info) -> str:
    return f"{info.origin} traces" if info.origin != "unknown" else "traces of unknown origin"
