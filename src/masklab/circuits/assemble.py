"""From the operands of each AND, as functions of the input, to gates with few XORs.

The searches decide only what to multiply. All that is linear follows from that, here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

from masklab.circuits.circuit import Circuit, Gate
from masklab.circuits.linear import Span, independent, set_bits
from masklab.circuits.paar import paar
from masklab.circuits.tables import input_functions

# Each operand is an XOR of the constant 1, input bits and earlier products.
Product = tuple[int, int]


@dataclass(frozen=True)
class Problem:
    """The functions to compute, and how many ANDs may run together."""

    inputs: int
    outputs: tuple[int, ...]
    parallel: int

    @property
    def affine(self) -> list[int]:
        return list(input_functions(self.inputs))

    @property
    def nonlinear_outputs(self) -> list[int]:
        """Outputs from which XOR and NOT give the others. Each takes an AND of its own."""
        return independent(self.outputs, self.affine)

    @property
    def points(self) -> list[int]:
        """For each input, the function that is 1 there alone."""
        return [1 << x for x in range(1 << self.inputs)]


def cost(circuit: Circuit) -> tuple[int, int, int, int]:
    """What masking pays for, dearest first."""
    return len(circuit.groups), circuit.ands, circuit.xors, len(circuit.gates)


def assemble(problem: Problem, products: Sequence[Product]) -> Circuit:
    """The circuit of the products that the outputs need."""
    first = problem.inputs
    span = Span([*problem.affine, *(left & right for left, right in products)])
    # Bit 0 of a mask is the constant, and bit 1 + k is term k: an input or else a product.
    outputs = [span.express(output) for output in problem.outputs]
    operands = _needed(
        {first + k: (span.express(a), span.express(b)) for k, (a, b) in enumerate(products)},
        outputs,
    )
    width = first + len(products)
    rows = sorted({mask >> 1 for masks in (*operands.values(), outputs) for mask in masks})
    xors, row_terms = paar(rows, width)
    term_of_row = dict(zip(rows, row_terms, strict=True))

    gates: list[Gate] = []
    wires = {term: term for term in range(first)}

    @cache
    def emit(gate: Gate) -> int:
        gates.append(gate)
        return first + len(gates) - 1

    def wire_of(term: int) -> int:
        if term not in wires:
            left, right = xors[term - width]
            wires[term] = emit(("xor", wire_of(left), wire_of(right)))
        return wires[term]

    def compute(mask: int) -> int:
        term = term_of_row[mask >> 1]
        wire = emit(("xor", 0, 0)) if term is None else wire_of(term)
        return emit(("not", wire)) if mask & 1 else wire

    groups = []
    for group in _schedule(operands, problem.parallel):
        ready = {term: [compute(operand) for operand in operands[term]] for term in group}
        wires |= {term: emit(("and", left, right)) for term, (left, right) in ready.items()}
        groups.append(tuple(wires[term] for term in group))
    output_wires = tuple(compute(mask) for mask in outputs)
    return Circuit(first, tuple(gates), output_wires, tuple(groups))


def polished(problem: Problem, products: Sequence[Product]) -> Circuit:
    """Like `assemble`, but rewrite one AND at a time for as long as that saves gates."""
    products = list(products)
    best, before = assemble(problem, products), None
    while best is not before:
        before = best
        for index in range(len(products)):
            for variant in _variants(products[index], problem.affine[0]):
                changed = [*products[:index], variant, *products[index + 1 :]]
                if cost(circuit := assemble(problem, changed)) < cost(best):
                    best, products = circuit, changed
    return best


def _variants(product: Product, one: int) -> Iterator[Product]:
    """Products that differ from this one only by XORs of its operands."""
    for left, right in combinations((*product, product[0] ^ product[1]), 2):
        yield from ((a, b) for a in (left, left ^ one) for b in (right, right ^ one))


def _needed(operands: dict[int, Product], outputs: Sequence[int]) -> dict[int, Product]:
    used = {term for mask in outputs for term in set_bits(mask >> 1)}
    for term, (left, right) in reversed(operands.items()):
        if term in used:
            used.update(set_bits((left | right) >> 1))
    return {term: masks for term, masks in operands.items() if term in used}


def _schedule(operands: dict[int, Product], parallel: int) -> list[list[int]]:
    """Put each AND in the first group that has room and follows all it depends on."""
    groups: list[list[int]] = []
    placed: dict[int, int] = {}
    for term, (left, right) in operands.items():
        at = 1 + max((placed.get(used, -1) for used in set_bits((left | right) >> 1)), default=-1)
        while at < len(groups) and len(groups[at]) == parallel:
            at += 1
        if at == len(groups):
            groups.append([])
        groups[at].append(term)
        placed[term] = at
    return groups
