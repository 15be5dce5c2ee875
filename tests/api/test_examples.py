import inspect

import pytest

import masklab
from support.docstrings import run_example

FUNCTIONS = [name for name in masklab.__all__ if inspect.isfunction(getattr(masklab, name))]


# The example of doctor needs a board, and runs in tests/hardware.
@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "doctor"])
def test_the_docstring_has_an_example_that_runs(name):
    run_example(getattr(masklab, name))
