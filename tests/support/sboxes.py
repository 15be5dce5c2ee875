"""Known S-boxes, and a check of circuits that shares no code with the library."""

import json
import random

from support import DATA

KNOWN = json.loads((DATA / "sboxes.json").read_text())["tables"]


def known(name):
    return list(bytes.fromhex(KNOWN[name]))


def random_box(bits, seed):
    return random.Random(seed).sample(range(1 << bits), 1 << bits)


def check_circuit(printed, table, parallel=1):
    """Run a circuit's JSON on one input after another, and check its groups of ANDs."""
    inputs, gates = len(table).bit_length() - 1, printed["gates"]
    for x, entry in enumerate(table):
        wires = [x >> bit & 1 for bit in range(inputs)]
        for kind, *operands in gates:
            ones = sum(wires[operand] for operand in operands)
            wires.append({"and": ones // 2, "xor": ones % 2, "not": 1 - ones}[kind])
        assert sum(wires[wire] << bit for bit, wire in enumerate(printed["outputs"])) == entry

    ands = [wire for wire, gate in enumerate(gates, inputs) if gate[0] == "and"]
    assert printed["ands"] == len(ands)
    assert sorted(wire for group in printed["groups"] for wire in group) == ands
    assert all(1 <= len(group) <= parallel for group in printed["groups"])
    group_of = {wire: index for index, group in enumerate(printed["groups"]) for wire in group}
    ready_after = [-1] * inputs
    for wire, (_, *operands) in enumerate(gates, inputs):
        waits_for = max(ready_after[operand] for operand in operands)
        assert wire not in group_of or group_of[wire] > waits_for
        ready_after.append(group_of.get(wire, waits_for))
