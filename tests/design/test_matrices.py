import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from masklab import InputError, design


@st.composite
def invertible(draw):
    """The identity, after many additions of one row to another."""
    size, rng = draw(st.integers(1, 12)), np.random.default_rng(draw(st.integers(0, 999)))
    matrix = rng.permutation(np.eye(size, dtype=int))
    for target, source in rng.integers(size, size=(draw(st.integers(0, 200)), 2)):
        if target != source:
            matrix[target] ^= matrix[source]
    return matrix


def plain_branch_number(matrix):
    inputs = np.array(list(itertools.product((0, 1), repeat=len(matrix))))[1:]
    return (inputs + inputs @ matrix.T % 2).sum(axis=1).min()


@given(invertible())
def test_the_inverse_undoes_the_matrix(matrix):
    assert np.array_equal(design.inverse(matrix) @ matrix % 2, np.eye(len(matrix)))


@given(invertible())
def test_the_branch_number_is_that_of_trying_every_input(matrix):
    assert design.branch_number(matrix) == plain_branch_number(matrix)


def test_the_branch_number_of_the_golay_code_and_of_its_neighbours():
    golay = np.ones((12, 12), int)
    golay[0, 0] = 0
    golay[1:, 1:] = [np.roll([1, 1, 0, 1, 1, 1, 0, 0, 0, 1, 0], -row) for row in range(11)]
    assert design.branch_number(golay) == 8
    for row in range(1, 12):
        changed = golay.copy()
        changed[row] ^= golay[0]
        assert design.branch_number(changed) == plain_branch_number(changed) < 8


@pytest.mark.parametrize(("inputs", "outputs"), [(5, 6), (6, 5), (9, 2), (2, 9)])
def test_a_light_pair_planted_in_a_full_size_matrix_is_found(inputs, outputs):
    rng, matrix = np.random.default_rng(1), design.pyjamask(128).row_matrices[0]
    while True:
        source, image = (rng.permutation(np.arange(32) < ones) for ones in (inputs, outputs))
        planted = matrix.copy()
        planted[:, source.argmax()] ^= matrix @ source % 2 ^ image
        if (design.inverse(matrix) @ image % 2)[source.argmax()]:  # still invertible
            break
    assert np.array_equal(planted @ source % 2, image)
    assert design.branch_number(planted) <= 11


@pytest.mark.parametrize(
    ("matrix", "xors"),
    [
        (np.eye(5), 0),
        ([[0, 0], [1, 1]], 1),
        (np.ones((3, 7)), 6),
        (np.tri(8), 7),
        ([[1, 1, 0, 0], [1, 1, 1, 0], [1, 1, 0, 1]], 3),
        (np.eye(40) + np.roll(np.eye(40), 1, axis=1), 40),
    ],
)
def test_xors_are_shared(matrix, xors):
    assert design.xor_count(matrix) == xors


@pytest.mark.parametrize(
    ("function", "matrix", "message"),
    [
        ("inverse", [[1, 1], [1, 1]], "singular"),
        ("inverse", [[1, 0, 1], [0, 1, 1]], "2 × 3 matrix has no inverse"),
        ("inverse", [[1, 0], [1]], "differ in length"),
        ("branch_number", [[1, 1, 0], [0, 1, 1], [1, 0, 1]], "singular"),
        ("branch_number", np.eye(33), "at most 32"),
        ("branch_number", [1, 0], "not a binary matrix"),
        ("xor_count", [[2, 3], [1, 1]], "not a binary matrix"),
        ("xor_count", [["1", "0"]], "not a binary matrix"),
        ("xor_count", [[None]], "not a binary matrix"),
        ("xor_count", [[]], "not a binary matrix"),
        ("xor_count", np.eye(129), "at most 128"),
    ],
)
def test_bad_input_is_refused(function, matrix, message):
    with pytest.raises(InputError, match=message):
        getattr(design, function)(matrix)
