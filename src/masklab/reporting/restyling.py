"""Changes a drawn figure to what was asked for: a range of samples, a paper's column, ±4.5."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from masklab.assess.verdicts import TWO_HALVES_THRESHOLD as CUSTOMARY
from masklab.errors import InputError
from masklab.reporting.canvas import SAMPLES, THRESHOLD

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: In inches, points and letters.
COLUMN_WIDTH, PANEL_HEIGHT, FONT_SIZE, LABEL_WIDTH = 3.4, 1.3, 7, 48


def show_samples(figure: Figure, start: int, stop: int) -> None:
    for panel in figure.axes:
        if any(line.get_label() == SAMPLES for line in panel.lines):
            low, high = panel.get_xlim()
            if start >= high or stop <= low:
                raise InputError(
                    f"The samples go from {low:.0f} to {high:.0f}. Choose among those."
                )
            panel.set_xlim(max(start, low), min(max(stop - 1, start + 1), high))


def add_customary_threshold(figure: Figure) -> None:
    for panel in figure.axes:
        for line in [each for each in panel.lines if each.get_label() == THRESHOLD]:
            is_upper = np.asarray(line.get_ydata())[0] > 0
            panel.axhline(CUSTOMARY if is_upper else -CUSTOMARY, color="0.2", lw=0.8, ls=":")
        panel.set_xlabel(
            panel.get_xlabel().replace("; dashed:", f"; dotted: ±{CUSTOMARY}; dashed:")
        )


def fit_to_column(figure: Figure) -> None:
    from matplotlib.text import Text

    rows = len({round(panel.get_position().y0, 2) for panel in figure.axes})
    figure.set_size_inches(COLUMN_WIDTH, 0.9 + PANEL_HEIGHT * rows)
    for panel in figure.axes:
        panel.tick_params(labelsize=FONT_SIZE)
        panel.set_xlabel(textwrap.fill(panel.get_xlabel(), LABEL_WIDTH))
        panel.set_xlim(panel.get_xlim())  # which places the regions' names anew
    for text in figure.findobj(Text):
        text.set_fontsize(FONT_SIZE)
