"""The generator's text, run by a plain interpreter that follows every value and its sharings."""

from dataclasses import replace
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import masklab
from masklab.ciphers.aes_circuit import sbox_circuit
from masklab.ciphers.generated import committed_layers
from masklab.circuits import layer
from masklab.circuits.equations import from_equations
from masklab.circuits.layer import layer_source
from masklab.circuits.tables import input_functions, table_of
from masklab.files import packaged
from support.manual import examples

ZERO = (0, frozenset())


class Interpreter:
    """A value is its truth table, and the set of sharings of which it is the XOR."""

    def __init__(self, source, circuit, width, slots):
        self.width, self.lanes = width, range(32 // width)
        self.one, *inputs = input_functions(circuit.inputs)
        self.memory = {("rows", slots[k]): (f, frozenset({k})) for k, f in enumerate(inputs)}
        #: For each call of the gadget: whether it refreshes, and each operand's sharings.
        self.products = []
        for line in filter(str.strip, source.splitlines()[2:]):
            verb, *arguments = line.replace(",", " ").split()
            getattr(self, verb.lower())(*arguments)
        outputs = [self.memory["rows", slot][0] for slot in slots[: len(circuit.outputs)]]
        self.table = table_of(outputs, circuit.inputs)

    def begin_layer(self, name, words):
        self.words = int(words)

    def end_layer(self, name):
        pass

    def begin_pass(self, ones=None):
        self.registers = {"flip": (self.one, frozenset())} if ones else {}
        self.touches_rows = False

    def end_pass(self, uses_rows, *cleared):
        assert self.registers.keys() - {"flip"} <= set(cleared)
        assert self.touches_rows == bool(int(uses_rows))

    def movs(self, register, _):
        self.registers[register] = ZERO

    def eor(self, result, *operands):
        (f, s), (g, t) = (self.registers[name] for name in operands)
        self.registers[result] = (f ^ g, s ^ t)

    def slot(self, operation, register, base, word, byte="0"):
        assert base == "rows" or int(word) < self.words
        self.touches_rows |= base == "rows"
        number = (32 * int(word) + 8 * int(byte)) // self.width
        if operation.startswith("ldr"):
            self.registers[register] = self.memory[base, number]
            return
        if operation == "str":
            self.memory |= {(base, number + lane): ZERO for lane in self.lanes}
        self.memory[base, number] = self.registers[register]

    def multiply(self, word, refresh=None):
        result, left, right = (
            [("scratch", (int(word) + k) * len(self.lanes) + lane) for lane in self.lanes]
            for k in range(3)
        )
        sides = [set().union(*(self.memory[at][1] for at in side)) for side in (left, right)]
        self.products.append((bool(refresh), *sides))
        for c, a, b in zip(result, left, right, strict=True):
            assert self.memory[c] == ZERO
            self.memory[c] = (self.memory.pop(a)[0] & self.memory.pop(b)[0], frozenset({object()}))


def random_circuit(seed, gates, parallel):
    rng = Random(seed)
    names = [f"w{k}" for k in range(rng.randint(3, 7))]
    inputs, lines = list(names), []
    for _ in range(gates):
        left, right = (rng.choice(["", "", "", "~"]) + rng.choice(names) for _ in range(2))
        names.append(f"w{len(names)}")
        lines.append(f"{names[-1]} = {left} {rng.choice('^^^&')} {right}")
    outputs = rng.choices(names[-12:], k=rng.randint(1, 9))
    return from_equations("\n".join(lines), inputs, outputs, parallel)


@given(
    seed=st.integers(0, 2**32),
    gates=st.sampled_from([0, 3, 20, 150]),
    parallel=st.sampled_from([1, 2, 4, 7]),
    width=st.sampled_from([8, 16, 32]),
    independent=st.booleans(),
)
def test_a_layer_computes_its_circuit_and_refreshes_related_operands_alone(
    seed, gates, parallel, width, independent
):
    circuit = random_circuit(seed, gates, parallel)
    slots = Random(seed).sample(range(12), max(circuit.inputs, len(circuit.outputs)))
    run = Interpreter(layer_source("f", circuit, width, slots, independent), circuit, width, slots)
    assert run.table == circuit.table()
    assert len(run.products) == sum(-(-len(group) * width // 32) for group in circuit.groups)
    inputs = set() if independent else set(range(circuit.inputs))
    for refreshes, left, right in run.products:
        assert refreshes == bool(left & right or (left & inputs and right & inputs))


def test_an_and_waits_for_a_result_that_cancels_out():
    circuit = from_equations("p = a & b; s = p ^ c; s = s ^ p; q = s & a", "abc", "q")
    assert Interpreter(layer_source("f", circuit), circuit, 32, range(3)).table == circuit.table()


def test_operands_of_different_lanes_are_related_too():
    circuit = from_equations("p = a & b; q = c & a", "abc", "pq", parallel=2)
    assert "refresh" in layer_source("f", circuit, 16, independent_inputs=True)
    assert "refresh" not in layer_source("f", circuit, 32, independent_inputs=True)


def test_the_interpreter_notices_a_wrong_instruction():
    circuit = sbox_circuit(2)
    source = layer_source("f", circuit, 16).replace(", flip", ", r0", 1)
    assert Interpreter(source, circuit, 16, range(8)).table != circuit.table()


@pytest.mark.parametrize("seed", range(4))
def test_a_layer_that_needs_too_much_ram_sums_afresh(seed, monkeypatch):
    circuit = random_circuit(seed, 400, 2)
    shared = Interpreter(layer_source("f", circuit, 16), circuit, 16, range(9))
    monkeypatch.setattr(layer, "MOST_SCRATCH_WORDS", shared.words - 1)
    afresh = Interpreter(layer_source("f", circuit, 16), circuit, 16, range(9))
    assert afresh.table == circuit.table() and afresh.words < shared.words


def test_the_committed_layers_are_current():
    layers = committed_layers()
    stale = [p for p, text in layers.items() if (packaged("firmware") / p).read_text() != text]
    assert layers and not stale, "run scripts/generate-layers"


@pytest.mark.parametrize(
    ("options", "message"),
    [({"width": 12}, "8, 16 or 32"), ({"slots": [0, 0]}, "own"), ({"slots": [1]}, "2 bits")],
)
def test_bad_shapes_are_refused(options, message):
    with pytest.raises(masklab.InputError, match=message):
        layer_source("f", from_equations("c = a & b", "ab", "c"), **options)


def test_equations_may_negate_and_reassign():
    circuit = from_equations("a = a ^ c; t = ~a & ~b\n b = t; c = ~c", "abc", "abc")
    assert circuit.table() == (6, 5, 4, 5, 1, 2, 1, 0)
    assert replace(circuit, outputs=circuit.groups[0]).table() == (1, 0, 0, 0, 0, 1, 0, 0)


@pytest.mark.parametrize(("text", "message"), [("c = a | b", "Cannot read"), ("c = a ^ d", "'d'")])
def test_bad_equations_are_refused(text, message):
    with pytest.raises(masklab.InputError, match=message):
        from_equations(text, "ab", "c")


def test_the_manual_s_example_runs():
    (example,) = examples("ciphers.md", "python")
    exec(example, names := {})
    assert Interpreter(names["source"], names["circuit"], 16, range(3)).table[1] == 3
