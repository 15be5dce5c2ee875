"""A Boolean circuit of AND, XOR and NOT gates."""

from dataclasses import dataclass
from typing import Any, Literal

from masklab.circuits.tables import input_functions, table_of

Gate = tuple[Literal["and", "xor"], int, int] | tuple[Literal["not"], int]
_SPELLINGS = {"and": "{} & {}", "xor": "{} ^ {}", "not": "~{}"}


@dataclass(frozen=True, repr=False)
class Circuit:
    """Wires 0 to n - 1 are the input bits, least significant first; gate k defines wire n + k.

    `outputs` lists wires, least significant first. A wire may be an input, or be listed twice.
    The constant 0 is a wire XORed with itself. `groups` holds the wire of every AND once, in
    running order: an AND depends on those of earlier groups alone. `minimal` is true if it is
    proven that no circuit has fewer groups, or as many with fewer ANDs.
    """

    inputs: int
    gates: tuple[Gate, ...]
    outputs: tuple[int, ...]
    groups: tuple[tuple[int, ...], ...]
    minimal: bool = False

    @property
    def ands(self) -> int:
        return sum(gate[0] == "and" for gate in self.gates)

    @property
    def xors(self) -> int:
        return sum(gate[0] == "xor" for gate in self.gates)

    def table(self) -> tuple[int, ...]:
        """The output for each input."""
        one, *wires = input_functions(self.inputs)
        for gate in self.gates:
            if gate[0] == "not":
                wires.append(wires[gate[1]] ^ one)
            elif gate[0] == "xor":
                wires.append(wires[gate[1]] ^ wires[gate[2]])
            else:
                wires.append(wires[gate[1]] & wires[gate[2]])
        return table_of([wires[wire] for wire in self.outputs], self.inputs)

    def listing(self) -> str:
        """One line for each gate and output: x are the inputs, w the other wires, y the outputs."""

        def name(wire: int) -> str:
            return f"{'x' if wire < self.inputs else 'w'}{wire}"

        lines = [
            f"{name(wire)} = " + _SPELLINGS[kind].format(*map(name, operands))
            for wire, (kind, *operands) in enumerate(self.gates, self.inputs)
        ]
        return "\n".join(lines + [f"y{bit} = {name(w)}" for bit, w in enumerate(self.outputs)])

    def __repr__(self) -> str:
        return (
            f"<circuit from {self.inputs} to {len(self.outputs)} bits: ANDs {self.ands}, "
            f"groups {len(self.groups)}, XORs {self.xors}{', minimal' if self.minimal else ''}>"
        )

    def as_dict(self) -> dict[str, Any]:
        return {
            "inputs": self.inputs,
            "ands": self.ands,
            "xors": self.xors,
            "minimal": self.minimal,
            "gates": [list(gate) for gate in self.gates],
            "outputs": list(self.outputs),
            "groups": [list(group) for group in self.groups],
        }
