import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from masklab import InputError, design

PERMUTATIONS = st.permutations(range(8)) | st.permutations(range(16))
NARROWING = st.lists(st.integers(0, 3), min_size=15, max_size=15).map(lambda rest: [3, *rest])


def degree(truth):
    """The heaviest monomial: one is present if the function sums to 1 over the inputs it covers."""
    inputs = range(len(truth))
    return max(
        (u.bit_count() for u in inputs if sum(truth[x] for x in inputs if x & u == x) % 2),
        default=0,
    )


@given(PERMUTATIONS | NARROWING)
def test_the_tables_follow_their_definitions(sbox):
    inputs, outputs = range(len(sbox)), range(max(sbox) + 1)
    assert design.ddt(sbox).tolist() == [
        [sum(sbox[x] ^ sbox[x ^ a] == b for x in inputs) for b in outputs] for a in inputs
    ]
    assert (design.lat(sbox) + len(sbox) // 2).tolist() == [
        [sum((a & x ^ b & sbox[x]).bit_count() % 2 == 0 for x in inputs) for b in outputs]
        for a in inputs
    ]


def test_a_table_may_be_hex():
    assert np.array_equal(design.ddt("0103060502040700"), design.ddt([1, 3, 6, 5, 2, 4, 7, 0]))


@given(st.permutations(range(8)), st.permutations(range(6)))
def test_no_small_cipher_exceeds_its_degree_bounds(sbox, wiring):
    values, degrees = range(64), []
    for _ in range(3):
        values = [sbox[x >> 3] << 3 | sbox[x & 7] for x in values]
        values = [sum((x >> bit & 1) << to for bit, to in enumerate(wiring)) for x in values]
        degrees.append(max(degree([x >> bit & 1 for x in values]) for bit in range(6)))
    bounds = design.degree_bounds(sbox, 6, 3)
    assert degrees[0] == bounds[0] and all(np.less_equal(degrees, bounds))


@given(st.permutations(range(32)))
def test_the_first_degree_bound_is_the_sboxs_degree(sbox):
    own = max(degree([entry >> bit & 1 for entry in sbox]) for bit in range(5))
    assert design.degree_bounds(sbox, 320, 1) == [own]


def test_the_degree_bound_takes_the_worst_number_of_factors():
    """Two output bits of Keccak's chi reach degree 4, so the gap to 1600 shrinks by (5 - 2) / (5 - 4)."""
    rows = (np.array(bits) for bits in itertools.product((0, 1), repeat=5))
    chi = [(x ^ (1 - np.roll(x, -1)) & np.roll(x, -2)) @ [16, 8, 4, 2, 1] for x in rows]
    assert design.degree_bounds(chi, 1600, 16)[9:] == [1024, 1408, 1536, 1578, 1592, 1597, 1599]


def test_an_affine_sbox_gains_no_degree():
    assert design.degree_bounds([x ^ 5 for x in range(16)], 64, 3) == [1, 1, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: design.ddt([0, 1, 2]), "3 entries"),
        (lambda: design.lat([0.5] * 8), "whole numbers"),
        (lambda: design.degree_bounds([0] * 8, 96, 2), "never gives 0x1"),
        (lambda: design.degree_bounds(range(8), 128, 2), "multiple of 3"),
        (lambda: design.degree_bounds(range(8), "96", 2), "multiple of 3"),
        (lambda: design.degree_bounds(range(8), 96, 0), "from 1 to 1000"),
        (lambda: design.degree_bounds(range(8), 96, 10**9), "from 1 to 1000"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
