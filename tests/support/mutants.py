"""Our firmware with one planted fault, behind the public functions."""

import re
from contextlib import contextmanager
from unittest import mock

import masklab
from masklab.bench.emulator import EmulatedBench
from masklab.toolchain.elf import Elf
from masklab.toolchain.listing import Listing
from support import patched_sources

GADGET = "masked_and_xor"
#: In that function r3 is always public.
CLEARING = re.compile(r"teq\S* r3, r3|eor\S* \w+, r3, r3|ldr\S* \w+, \[sp\]|str\S* r3, .*")
SEPARATION = "masking/separation.inc"
#: Each clearing line of that file, and what stands there without it.
CLEARING_LINES = {
    "COMPUTE": ("IF_HARDENED(teq \\public, \\public)", ""),
    "CONSUME": ("IF_HARDENED(eor \\second, \\public, \\public)", ""),
    "LOAD_SHARE": ("IF_HARDENED(ldr \\register, [sp])", ""),
    "LOAD_MASK": ("IF_HARDENED(ldr \\register, [sp])\n#endif", "\n#endif"),
    "STORE_SHARE before": ("IF_HARDENED(str \\public, [\\base, #\\offset])", ""),
    "STORE_SHARE after": ("IF_HARDENED(str \\public, [sp])", ""),
    "SEPARATE store": ("    str     \\public, [sp]\n", "\n"),
    "SEPARATE load": ("ldr     \\first, [sp]", "eor \\first, \\public, \\public"),
    "SEPARATE registers": ("eor     \\register, \\public, \\public", ""),
}
NOPS = {2: bytes.fromhex("00bf"), 4: bytes.fromhex("aff30080")}


@contextmanager
def patched(file, old, new):
    with mock.patch("masklab.toolchain.builder.read_sources") as read:
        read.return_value = patched_sources(file, old, new)
        yield


def without_line(name):
    return patched(SEPARATION, *CLEARING_LINES[name])


def clearing_instructions(target, **options):
    """The text of each clearing instruction of the gadget, by its offset in the function."""
    elf = Elf(masklab.build(target, **options).elf.read_bytes())
    gadget, listing, found, offset = elf.symbol(GADGET, is_code=True), Listing(elf), {}, 0
    while offset < gadget.size:
        text = listing.place(gadget.address + offset).instruction or ""
        if CLEARING.fullmatch(text):
            found[offset] = text
        offset += _length(elf, gadget.address + offset)
    return found


def _length(elf, address):
    return 4 if elf.code_at(address, 2)[1] >= 0xE8 else 2


@contextmanager
def without_instruction(offset):
    """A NOP stands at that offset in the gadget."""

    def make_bench(firmware, options):
        elf = Elf(content := firmware.elf.read_bytes())
        address = elf.symbol(GADGET, is_code=True).address + offset
        segment = next(s for s in elf.segments if 0 <= address - s.address < s.stored_bytes)
        start, nop = segment.offset + address - segment.address, NOPS[_length(elf, address)]
        return EmulatedBench(Elf(content[:start] + nop + content[start + len(nop) :]), options)

    with mock.patch("masklab.traces.live.make_bench", make_bench):
        yield
