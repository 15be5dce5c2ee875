"""The paper's figures, with the corrections of notebook 7, and the trail checker on them."""

import math
import re
import tomllib

import numpy as np
import pytest

from masklab import InputError, design
from masklab.files import packaged
from support.manual import examples

PAPER = tomllib.loads((packaged("notebooks") / "7-design-figures.toml").read_text())
SMALL, LARGE = design.pyjamask(96), design.pyjamask(128)
MATRICES = [*LARGE.row_matrices, LARGE.key_row_matrix]
TABLE_7, TABLE_8 = PAPER["pyjamask96"]["trail"], PAPER["pyjamask128"]["trail"]
MENDED_7 = [state[-8:] + state[:-8] for state in TABLE_7]


def check(differences, parts=SMALL):
    return design.check_trail(parts.sbox, parts.row_matrices, differences)


def test_the_parts_are_those_of_the_specification():
    assert "".join(f"{entry:x}" for entry in SMALL.sbox + LARGE.sbox) == "136524702d397ba6e0f4851c"
    first_rows = np.packbits([matrix[0] for matrix in MATRICES]).tobytes().hex(" ", 4)
    assert first_rows == "d08430e2 42074163 00a79a4b 64095289 a9cec08e"
    assert all(np.array_equal(np.roll(matrix, (1, 1), (0, 1)), matrix) for matrix in MATRICES)
    assert np.array_equal(SMALL.row_matrices, MATRICES[:3])
    assert np.array_equal(LARGE.key_column_matrix, 1 - np.eye(4))
    assert [(each.sbox_ands, each.sbox_xors) for each in (SMALL, LARGE)] == [(3, 7), (4, 7)]


@pytest.mark.parametrize("bits", [96, 128])
def test_tables_4_5_6_and_11(bits):
    sbox, printed = design.pyjamask(bits).sbox, PAPER[f"pyjamask{bits}"]
    assert design.ddt(sbox).tolist() == printed["ddt"]
    assert design.lat(sbox).tolist() == printed["lat"]
    assert design.degree_bounds(sbox, bits, 14) == printed["degrees"]


def test_table_12():
    for a, row in enumerate(PAPER["pyjamask96"]["subspaces"], 1):
        images = [{SMALL.sbox[v], SMALL.sbox[v ^ a]} for v in range(8)]
        assert images == [{offset, offset ^ direction} for direction, offset in row]


def test_the_paper_misses_two_patterns_that_keep_their_direction():
    kept = np.repeat(range(8), design.ddt(SMALL.sbox).diagonal())
    assert kept[kept > 0].tolist() == sorted([*PAPER["pyjamask96"]["kept_directions"], 6, 6])


def test_every_branch_number_is_12_but_not_every_weight_11():
    assert {design.branch_number(side) for each in MATRICES for side in (each, each.T)} == {12}
    assert [each[0].sum() for each in MATRICES] == [11, 11, 13, 11, 15]


def test_xor_counts_are_near_the_papers():
    forwards = np.array([design.xor_count(each) for each in MATRICES])
    both = forwards + [design.xor_count(design.inverse(each)) for each in MATRICES]
    assert forwards == pytest.approx(PAPER["matrices"]["xors"], rel=0.05)
    assert both == pytest.approx(PAPER["matrices"]["xors_with_inverse"], rel=0.05)
    assert design.xor_count(LARGE.key_column_matrix) == 6


def test_table_7_holds_only_when_moved_down_a_row():
    assert not any(step.follows for step in check(TABLE_7))
    found = [(step.active, step.weight, step.follows) for step in check(MENDED_7)]
    assert found == [(active, 2 * active, True) for active in (11, 7, 9, 7, 9)]


def test_table_8_holds_only_with_other_matrices():
    assert not any(step.follows for step in check(TABLE_8, LARGE))
    index = 31 - np.arange(32)
    others = [matrix[0][(index[:, None] + index) % 32] for matrix in LARGE.row_matrices[::-1]]
    trail = design.check_trail(LARGE.sbox, others, TABLE_8)
    assert all(step.follows for step in trail)
    assert [step.active for step in trail] == PAPER["pyjamask128"]["trail_active"]
    assert [step.weight for step in trail] == [26, 62, 15, 14, 70, 21]


@pytest.mark.parametrize("state", range(1, len(MENDED_7)))
def test_any_flipped_bit_breaks_the_round_that_leads_to_it(state):
    for bit in range(0, 96, 5):
        flipped = int(MENDED_7[state].replace(" ", ""), 16) ^ 1 << bit
        trail = check([*MENDED_7[:state], f"{flipped:024x}", *MENDED_7[state + 1 :]])
        assert [n for n, step in enumerate(trail) if not step.follows] == [(state - 1) // 2]


def test_an_impossible_sbox_step_weighs_infinitely():
    (step,) = check([MENDED_7[1], *MENDED_7[1:3]])
    assert step.follows and step.weight == math.inf


def test_a_state_need_not_fill_its_hex_digits():
    (step,) = design.check_trail(SMALL.sbox, [np.eye(3)] * 3, ["004", "020", "020"])
    assert (step.active, step.weight, step.follows) == (1, 2, True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: design.pyjamask(64), "96 or 128"),
        (lambda: check(TABLE_8), "24 hex digits"),
        (lambda: check(["z" * 24] * 3), "24 hex digits"),
        (lambda: check([10**23] * 3), "24 hex digits"),
        (lambda: check(MENDED_7[:4]), "has 4 differences"),
        (lambda: check(MENDED_7[:1]), "has 1 differences"),
        (lambda: design.check_trail(SMALL.sbox, [np.eye(3)] * 3, ["200"] * 3), "3 rows of 3"),
        (lambda: design.check_trail(SMALL.sbox, MATRICES, MENDED_7), "3 square matrices"),
        (lambda: design.check_trail(SMALL.sbox, [[[1, 0]]] * 3, MENDED_7), "3 square matrices"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_manuals_example_prints_what_it_says(capsys):
    (example,) = examples("design-figures.md", "python")
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"  # (.*)", example)
