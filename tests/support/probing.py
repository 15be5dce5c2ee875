"""Exact strong non-interference (Barthe et al., CCS 2016) of a compiled gadget, on values.

Unicorn runs the gadget on unit inputs, one in each bit of its words. That gives every value
which a register takes as a sum of random words, input shares and products of two shares.
"""

import itertools
import struct

import unicorn
from unicorn import arm_const

from masklab.options import BuildOptions
from masklab.toolchain.builder import build
from masklab.toolchain.elf import Elf
from support import oracle
from support.assembly import FLASH, RAM

RNG_PAGE, RETURN = 0x50060000, FLASH + 0x80000


def _run(elf, function, operands, randoms):
    """All registers before each instruction, and then the first operand's shares."""
    machine, values, fresh = oracle.cortex_m4(elf.flash), [], iter(randoms)
    machine.mmio_map(RNG_PAGE, 1 << 12, lambda *_: next(fresh), None, None, None)
    shares = len(operands[0])
    for index, words in enumerate(operands):
        machine.mem_write(address := RAM + 4 * shares * index, struct.pack(f"<{shares}I", *words))
        machine.reg_write(oracle.REGISTERS[index], address)
    machine.reg_write(arm_const.UC_ARM_REG_SP, RAM + 0x8000)
    machine.reg_write(arm_const.UC_ARM_REG_LR, RETURN | 1)
    machine.hook_add(
        unicorn.UC_HOOK_CODE, lambda *_: values.extend(map(machine.reg_read, oracle.REGISTERS))
    )
    machine.emu_start(elf.symbols[function] | 1, RETURN)
    return values + list(struct.unpack(f"<{shares}I", machine.mem_read(RAM, 4 * shares)))


class Gadget:
    """Operand 0 is also the output. A value is a bit set of `terms`, the random words first."""

    def __init__(self, function, operands, shares, patch=None, **options):
        options = BuildOptions.parse(
            {"target": "aes128", "shares": shares, "rng": "fast"} | options
        )
        elf, indices = Elf(build(options, patch).elf.read_bytes()), range(shares)
        self.operands, self.randoms = operands, shares * (shares - 1) // 2
        self.terms = [{("random", index)} for index in range(self.randoms)]
        self.terms += [{share} for share in itertools.product(range(operands), indices)]
        if operands == 3:
            self.terms += [{(1, i), (2, j)} for i in indices for j in indices]

        def run(terms):
            def word(*variable):
                return sum(1 << bit for bit, term in enumerate(terms) if variable in term)

            inputs = [[word(operand, index) for index in indices] for operand in range(operands)]
            return _run(elf, function, inputs, [word("random", i) for i in range(self.randoms)])

        public = run([])
        values = [0] * len(public)
        for start in range(0, len(self.terms), 32):
            for index, value in enumerate(run(self.terms[start : start + 32])):
                values[index] |= (value ^ public[index]) << start
        polynomials = {value: self._polynomial(value) for value in set(values)}
        self.outputs = [polynomials[value] for value in values[-shares:]]
        self.internals = sorted(set(polynomials.values()) - {0, *self.outputs})

    def _polynomial(self, value):
        """Where a product's two shares are set, they count by themselves too."""
        alone = {min(term) for bit, term in self._set(value) if len(term) == 1}
        return value ^ sum(
            1 << bit
            for bit, term in enumerate(self.terms)
            if len(term) == 2 == 2 * len(term & alone)
        )

    def _set(self, value):
        return [(bit, term) for bit, term in enumerate(self.terms) if value >> bit & 1]

    def _shares_needed(self, exposed):
        shares = set().union(*(term for _, term in self._set(exposed)))
        return max(sum(share[0] == operand for share in shares) for operand in range(self.operands))

    def breach(self, probes):
        """Up to so many values that need more shares of an operand than they have internal ones."""
        values, masks = self.outputs + self.internals, (1 << self.randoms) - 1
        # A value with no random word adds its own shares and cancels nothing, so it is tried alone.
        plain = [value for value in values if not value & masks]
        masked = [(value, value in self.internals) for value in values if value & masks]
        for value in plain:
            if self._shares_needed(value) > (value in self.internals):
                return [value]

        def search(candidates, chosen, exposed, internal):
            """`candidates` are reduced by the chosen values that still hold a random word."""
            for index, (value, is_internal, original) in enumerate(candidates):
                rest, seen, count = candidates[index + 1 :], exposed, internal + is_internal
                if not value & masks and self._shares_needed(seen := exposed | value) > count:
                    return [*chosen, original]
                if len(chosen) + 1 < probes:
                    pivot = value & masks & -(value & masks)
                    rest = [(v ^ value if v & pivot else v, *others) for v, *others in rest]
                    if found := search(rest, [*chosen, original], seen, count):
                        return found
            return None

        return search([(value, is_internal, value) for value, is_internal in masked], [], 0, 0)
