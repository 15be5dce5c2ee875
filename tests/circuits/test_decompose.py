import random

import pytest

import masklab
from masklab.circuits import decompose
from support.sboxes import KNOWN, check_circuit, known, random_box


def checked(table, parallel=1, **options):
    circuit = masklab.sbox(table, parallel=parallel, **options)
    check_circuit(circuit.as_dict(), table, parallel)
    return circuit


@pytest.mark.parametrize(
    ("name", "parallel", "ands", "groups"),
    [
        ("pyjamask3", 1, 3, 3),
        ("pyjamask4", 1, 4, 4),
        ("present", 1, 4, 4),
        ("present", 2, 4, 2),
        ("serpent_s3", 1, 5, 5),
    ],
)
def test_small_boxes_get_proven_minima(name, parallel, ands, groups):
    circuit = checked(known(name), parallel)
    assert (circuit.ands, len(circuit.groups), circuit.minimal) == (ands, groups, True)
    assert circuit.xors <= 16


def test_larger_boxes_reach_the_counts_of_goudarzi_and_rivain():
    assert checked(known("sc2000_s5")).ands <= 12
    khazad = checked(known("khazad"), 4)
    assert khazad.ands <= 61 and len(khazad.groups) <= 16 and khazad.xors < 700
    assert not khazad.minimal


def test_each_of_the_papers_methods_improves_on_the_last():
    table = random_box(5, 1)
    counts = [checked(table, method=m).ands for m in ("generic", "basis-update", "rank-drop")]
    assert 17 >= counts[0] > counts[1] > counts[2]


@pytest.mark.parametrize(
    ("table", "ands"),
    [
        ([0] * 8, 0),
        ([5] * 16, 0),
        ([x ^ x >> 1 ^ 9 for x in range(1024)], 0),
        ([3 * (x == 77) for x in range(128)], 6),
        ([(x & 31) + (x >> 5) for x in range(1024)], 5),
        ([x ^ ~(x * 33 >> 1) & x * 33 >> 2 & 31 for x in range(32)], 5),
    ],
    ids=["zero", "constant", "affine", "point", "adder", "chi"],
)
def test_structure_is_found(table, ands):
    assert checked(table, 2).ands == ands


@pytest.mark.parametrize("method", ["best", "generic", "basis-update"])
@pytest.mark.parametrize(("inputs", "outputs"), [(3, 1), (3, 16), (4, 2), (4, 16), (5, 2)])
def test_any_width_of_output(inputs, outputs, method):
    rng = random.Random(outputs)
    table = [rng.getrandbits(outputs) for _ in range(1 << inputs)]
    checked(table, 3, output_bits=outputs, method=method)


def test_a_wrong_circuit_is_never_returned(monkeypatch):
    other = decompose.decompose([0, 1, 2, 3, 4, 5, 7, 6])
    monkeypatch.setattr(decompose, "_search", lambda *_: other)
    with pytest.raises(AssertionError, match="differs from its table"):
        masklab.sbox([0, 1, 2, 3, 4, 5, 7, 7])


def test_the_tests_own_check_catches_planted_faults():
    sound = masklab.sbox(KNOWN["present"], parallel=2).as_dict()
    for fault in (
        {"outputs": sound["outputs"][::-1]},
        {"groups": sound["groups"][::-1]},
        {"groups": sound["groups"][1:]},
    ):
        with pytest.raises(AssertionError):
            check_circuit(sound | fault, known("present"), 2)
