"""Random masked functions on two bits, with their probing order by brute force.

The brute force shares nothing with masklab: it runs each instruction on every input, in numpy.
"""

import itertools
import random
from collections import Counter
from pathlib import Path

import numpy as np

import masklab
from support import own

BITS, REGISTERS = 2, [f"r{number}" for number in range(4, 10)]
OPERATIONS = {
    "eor": np.bitwise_xor,
    "and": np.bitwise_and,
    "orr": np.bitwise_or,
    "bic": lambda a, b: a & ~b,
    "add": np.add,
}


class Program:
    """f(x, m): x is one shared byte, and m has two random ones. Only their low bits are used."""

    def __init__(self, dice, shares):
        columns = np.indices([1 << BITS] * (shares + 2), np.uint32).reshape(shares + 2, -1)
        self.secret, self.values = np.bitwise_xor.reduce(columns[:shares]), list(columns)
        places = [f"[r0, #{share}]" for share in range(shares)] + ["[r1]", "[r1, #1]"]
        held = dict(zip(REGISTERS, columns, strict=False))
        self.lines = []
        for register, place in zip(held, places, strict=True):
            self.lines += [f"ldrb {register}, {place}", f"and {register}, #{(1 << BITS) - 1}"]
        for _ in range(dice.randint(1, 5)):
            name = dice.choice([*OPERATIONS, "eor", "eor", "eor"])
            first, second = dice.sample(sorted(held), 2)
            result, shift = dice.choice(REGISTERS), dice.choice([0, 0, 1, 2])
            self.lines.append(f"{name} {result}, {first}, {second}, lsl #{shift}")
            held[result] = OPERATIONS[name](held[first], held[second] << np.uint32(shift))
            self.values.append(held[result])

    def leaks(self, order):
        for probes in itertools.combinations(self.values, order):
            _, seen = np.unique(probes, axis=1, return_inverse=True)
            counts = np.zeros((1 << BITS, seen.max() + 1), int)
            np.add.at(counts, (self.secret, seen.ravel()), 1)
            if (counts != counts[0]).any():
                return True
        return False


def compared(shares, count, seed):
    """How often `verify` gave each verdict. A wrong one fails."""
    dice = random.Random(seed)
    programs = [Program(dice, shares) for _ in range(count)]
    source = own.ASSEMBLY_HEAD + "".join(
        f".global f{index}\n.thumb_func\nf{index}:\n" + "\n".join([*program.lines, "bx lr\n"])
        for index, program in enumerate(programs)
    )
    (path := Path("programs.S").resolve()).write_text(source)
    elf, tally = own.linked(path, "programs.elf", "-g"), Counter()
    arguments = [
        {"role": "plaintext", "bytes": 1, "shares": shares},
        {"role": "random", "bytes": 2},
    ]
    for index, program in enumerate(programs):
        name = own.target(elf=elf, call=f"f{index}", argument=arguments)
        verdict = masklab.verify(name, leakage="value", seconds=5).verdict
        wrong = "secure" if program.leaks(shares - 1) else "leak"
        assert verdict != wrong, "\n".join(program.lines)
        tally[verdict] += 1
    return tally
