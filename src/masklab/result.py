"""What every result has in common."""


class Result:
    """A result or a trace set: something that has tables and figures.

    `masklab.reporting.presentation` says how a new kind brings its own.
    """

    def _ipython_display_(self) -> None:
        # IPython asks the object itself, so this one import must reach up to a higher layer.
        from masklab.reporting.presentation import show_in_notebook

        show_in_notebook(self)
