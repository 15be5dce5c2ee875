"""The parts of a decomposition, against plain searches."""

import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from masklab.circuits import exact
from masklab.circuits.assemble import Problem, assemble
from masklab.circuits.factors import find_factor
from masklab.circuits.linear import Span, combine, orthogonal
from masklab.circuits.paar import paar
from masklab.circuits.tables import functions_of, input_functions, table_of
from support.sboxes import check_circuit, known


def all_xors(vectors):
    sums = {0}
    for vector in vectors:
        sums |= {total ^ vector for total in sums}
    return frozenset(sums)


@given(st.lists(st.integers(0, 63), max_size=7))
def test_spans_and_their_checks(vectors):
    span, members = Span(vectors), all_xors(vectors)
    checks = orthogonal([1 << bit for bit in range(6)], vectors)
    assert 1 << len(span) == len(members)
    for vector in range(64):
        passes = not any((check & vector).bit_count() % 2 for check in checks)
        assert (vector in span) == (vector in members) == passes
    assert all(combine(vectors, span.express(vector)) == vector for vector in members)


@given(st.lists(st.integers(0, 255), max_size=12))
def test_paar_computes_each_row(rows):
    xors, results = paar(rows, 8)
    wires = [1 << bit for bit in range(8)]
    for left, right in xors:
        wires.append(wires[left] ^ wires[right])
    assert [0 if wire is None else wires[wire] for wire in results] == rows
    assert len(xors) <= sum(row.bit_count() - 1 for row in rows if row)


def test_paar_shares_the_commonest_pair_first():
    assert paar([0b1110, 0b1111, 0b1100], 4) == ([(2, 3), (1, 4), (0, 5)], [5, 6, 4])


def test_a_factor_is_found_exactly_when_there_is_one():
    rng, affine, outcomes = random.Random(1), input_functions(4), set()
    members = all_xors(affine)
    checks = orthogonal([1 << x for x in range(16)], affine)
    quadratic = [a & b for a, b in itertools.combinations(affine, 2)]
    for _ in range(30):
        target = combine(quadratic, rng.getrandbits(len(quadratic)))
        factors = {g for g in members for h in members if g & h ^ target in members}
        found = find_factor(affine, [target], checks, 8, rng)
        assert found in (factors or {None})
        outcomes.add(found is None)
    assert outcomes == {True, False}


def solved(problem):
    products, is_proven = exact.improve(problem, groups=99, ands=99)
    circuit = assemble(problem, products)
    check_circuit(circuit.as_dict(), table_of(problem.outputs, problem.inputs), problem.parallel)
    return circuit, is_proven


def test_the_solver_agrees_with_a_full_search_on_three_bits():
    levels = [{all_xors(input_functions(3))}]
    for _ in range(4):
        levels.append(
            {
                all_xors([*span, product])
                for span in levels[-1]
                for product in {a & b for a in span for b in span} - span
            }
        )
    rng, counts = random.Random(2), set()
    for size in [1, 2, 3, 4, 5] * 8:
        outputs = [rng.getrandbits(8) for _ in range(size)]
        least = next(k for k, level in enumerate(levels) if any(map(set(outputs).issubset, level)))
        circuit, is_proven = solved(Problem(3, tuple(outputs), 1))
        assert (circuit.ands, is_proven) == (least, True)
        counts.add(least)
    assert counts >= {1, 2, 3, 4}


@pytest.mark.parametrize("parallel", [1, 2])
def test_the_solver_never_rules_out_a_planted_circuit(parallel):
    rng = random.Random(parallel)
    for outputs in [2, 3, 4] * 3:
        wires = list(input_functions(4))
        for _ in range(4 // parallel):
            operands = [combine(wires, rng.getrandbits(9)) for _ in range(2 * parallel)]
            wires += [a & b for a, b in zip(operands[::2], operands[1::2], strict=True)]
        planted = tuple(combine(wires, rng.getrandbits(9)) for _ in range(outputs))
        assert len(solved(Problem(4, planted, parallel))[0].groups) <= 4 // parallel


@pytest.mark.parametrize("budget", ["_CONFLICTS_EACH", "_CONFLICTS_IN_ALL"])
def test_a_solver_that_gives_up_proves_nothing(monkeypatch, budget):
    monkeypatch.setattr(exact, budget, 10)
    problem = Problem(4, tuple(functions_of(known("serpent_s3"), 4)), 1)
    assert exact.improve(problem, groups=5, ands=5) == (None, False)
