"""Runs the example in a function's docstring."""

import doctest

import masklab


def run_example(function):
    example = doctest.DocTestParser().get_doctest(
        function.__doc__, {"masklab": masklab}, function.__name__, None, None
    )
    said = []
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, out=said.append)
    assert outcome.attempted, "There is no example."
    assert not outcome.failed, "".join(said)
