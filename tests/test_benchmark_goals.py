"""What makes `make benchmarks` fail. The times here are made up."""

import runpy
from pathlib import Path

import pytest

GOALS = runpy.run_path(str(Path(__file__).parent.parent / "benchmarks" / "_goals.py"))


def row(ratio, is_correct=True, goal=4, floor=1):
    return GOALS["Row"]("bivariate t", "avx2", 2.0, "SCALib", 2.0 * ratio, goal, floor, is_correct)


@pytest.mark.parametrize(
    ("judged", "status", "outcome"),
    [
        (row(4), 0, "met"),
        (row(3), 0, "**missed**"),
        (row(0.06), 1, "**FAILED: below the floor**"),
        (row(float("nan")), 1, "**FAILED: below the floor**"),
        (row(9, is_correct=False), 1, "**FAILED: wrong result**"),
        (row(0.06, goal=None, floor=None), 0, ""),
        (row(9, is_correct=False, goal=None, floor=None), 1, "**FAILED: wrong result**"),
    ],
)
def test_only_a_wrong_result_or_speed_below_the_floor_fails(judged, status, outcome, capsys):
    assert GOALS["report"]([judged, row(5)]) == status
    lines = capsys.readouterr().out.splitlines()
    assert lines[2].endswith(f"| {outcome} |")
    assert lines[3] == "| bivariate t | avx2 | 2 | SCALib | 10 | 5 | 4 | 1 | met |"
