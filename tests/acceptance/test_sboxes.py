"""The counts of Goudarzi and Rivain's Tables 5, 8, 9 and 12, and the time limits."""

import random
import time
from collections import Counter

import pytest

import masklab
from support.sboxes import check_circuit, known, random_box

pytestmark = pytest.mark.acceptance

#: The paper's ANDs; for Pyjamask, its designers'.
PUBLISHED = {
    "present": 4,
    "pyjamask3": 3,
    "pyjamask4": 4,
    **{f"serpent_s{number}": 5 if number in (1, 6) else 6 for number in range(8)},
    "sc2000_s5": 12,
    "sc2000_s6": 19,
    **dict.fromkeys(["khazad", "clefia_s0", "clefia_s1"], 61),
}
SECONDS = 30


def timed(table, parallel=1, **options):
    start = time.process_time()
    circuit = masklab.sbox(table, parallel=parallel, **options)
    seconds = time.process_time() - start
    check_circuit(circuit.as_dict(), table, parallel)
    assert seconds < SECONDS
    return circuit, seconds


@pytest.mark.parametrize("name", PUBLISHED)
def test_known_boxes(name):
    print()
    for parallel in (1, 2, 4):
        circuit, seconds = timed(known(name), parallel)
        print(f"{name}, parallel {parallel}: {circuit}, {seconds:.1f} s")
        if parallel == 1:
            assert circuit.ands <= PUBLISHED[name]
            assert circuit.minimal or circuit.inputs > 4
        elif parallel == 2 or circuit.inputs == 8:
            assert len(circuit.groups) <= -(-PUBLISHED[name] // parallel)


@pytest.mark.parametrize(("parallel", "most"), [(1, 61), (2, 31), (4, 16)])
def test_random_boxes_of_eight_bits(parallel, most):
    circuits, seconds = zip(*(timed(random_box(8, s), parallel) for s in range(10)), strict=True)
    counts = Counter(len(circuit.groups) for circuit in circuits)
    print(f"\nparallel {parallel}: boxes by groups {dict(counts)}, {max(seconds):.1f} s at most")
    assert max(counts) <= most


@pytest.mark.parametrize(
    ("bits", "generic"), [(4, 8), (5, 17), (6, 31), (7, 50), (8, 77), (9, 122), (10, 190)]
)
def test_each_size(bits, generic):
    found = {}
    for method in ("generic", "basis-update", "best"):
        found[method], seconds = timed(random_box(bits, 100), method=method)
        print(f"\n{method}: {found[method]}, {seconds:.1f} s", end="")
    assert found["best"].ands <= found["basis-update"].ands <= found["generic"].ands <= generic


@pytest.mark.parametrize(("inputs", "outputs"), [(4, 5), (4, 7), (6, 16), (8, 16), (10, 16)])
def test_the_slowest_tables_keep_to_the_time_limit(inputs, outputs):
    rng = random.Random(0)
    table = [rng.getrandbits(outputs) for _ in range(1 << inputs)]
    circuit, seconds = timed(table, 4, output_bits=outputs)
    print(f"\n{circuit}, {seconds:.1f} s")
