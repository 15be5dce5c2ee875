"""Circuits as papers print them: named wires, and an equation for each."""

import re
from collections.abc import Sequence

from masklab.circuits.circuit import Circuit, Gate
from masklab.errors import InputError

_WIRE = r"(~?\w+)"
_EQUATION = re.compile(rf"(\w+)={_WIRE}(?:([&^]){_WIRE})?")


def from_equations(
    text: str, inputs: Sequence[str], outputs: Sequence[str], parallel: int = 1
) -> Circuit:
    """Reads `a = b ^ c`, `a = b & c` and `a = b`, between semicolons or on lines of their own.

    `~` before an operand is a NOT, and a name may be assigned again. Inputs and outputs are named
    least significant first. The ANDs run in groups of up to `parallel`.
    """
    wires = {name: wire for wire, name in enumerate(inputs)}
    gates: list[Gate] = []

    def added(gate: Gate) -> int:
        gates.append(gate)
        return len(inputs) + len(gates) - 1

    def wire_of(name: str) -> int:
        if name.startswith("~"):
            return added(("not", wire_of(name[1:])))
        if name not in wires:
            raise InputError(f"'{name}' has no value where it is used. Define it earlier.")
        return wires[name]

    for equation in filter(str.strip, re.split(r"[;\n]", text)):
        if not (match := _EQUATION.fullmatch("".join(equation.split()))):
            raise InputError(f"Cannot read '{equation.strip()}'. Write a = b ^ c, or a = ~b & c.")
        name, left, operator, right = match.groups()
        wires[name] = (
            added(("and" if operator == "&" else "xor", wire_of(left), wire_of(right)))
            if operator
            else wire_of(left)
        )
    results = tuple(map(wire_of, outputs))
    return Circuit(len(inputs), tuple(gates), results, _groups(len(inputs), gates, parallel))


def _groups(inputs: int, gates: Sequence[Gate], parallel: int) -> tuple[tuple[int, ...], ...]:
    """Of the ANDs that are ready, those on which most others wait go first."""
    upstream: list[set[int]] = [set() for _ in range(inputs)]
    waiting: dict[int, set[int]] = {}
    for wire, gate in enumerate(gates, inputs):
        upstream.append(set().union(*(upstream[operand] for operand in gate[1:])))
        if gate[0] == "and":
            waiting[wire] = set(upstream[wire])
            upstream[wire].add(wire)
    groups = []
    while waiting:
        ready = [wire for wire, needs in waiting.items() if needs.isdisjoint(waiting)]
        ready.sort(key=lambda wire: -sum(wire in needs for needs in waiting.values()))
        groups.append(tuple(ready[:parallel]))
        for wire in groups[-1]:
            del waiting[wire]
    return tuple(groups)
