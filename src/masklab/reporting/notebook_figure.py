"""The class of our figures. Importing this imports matplotlib."""

import io
from typing import Any

import matplotlib
from matplotlib.figure import Figure


class NotebookFigure(Figure):
    """A figure that shows itself in a notebook, also where pyplot was never imported."""

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        """With TrueType fonts, since publishers refuse matplotlib's usual ones of Type 3."""
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **keywords)

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()
