"""What every result has in common."""


class Result:
    """A result or a trace set: something that has tables and figures."""
