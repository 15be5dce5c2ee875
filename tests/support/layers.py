"""What the tests of generated layers share."""

import masklab
from masklab.bench.emulator import EmulatedBench
from masklab.bench.states import entered_at
from masklab.circuits.tables import table_hex
from masklab.options import CaptureOptions
from masklab.toolchain.builder import build
from masklab.toolchain.elf import Elf
from masklab.traces import plan
from masklab.traces.live import LiveCapture
from support import patched_sources
from support.leakage import GadgetBench
from support.sboxes import known, random_box

PRESENT = f"sbox:{table_hex(known('present'))}"
#: Key, plaintext and ciphertext: FIPS 197, appendices C.1 and B, and NIST SP 800-38A, F.1.1.
AES_ANSWERS = [
    [bytes.fromhex(part) for part in answer.split()]
    for answer in (
        "000102030405060708090a0b0c0d0e0f 00112233445566778899aabbccddeeff "
        "69c4e0d86a7b0430d8cdb78070b4c55a",
        "2b7e151628aed2a6abf7158809cf4f3c 3243f6a8885a308d313198a2e0370734 "
        "3925841d02dc09fbdc118597196a0b32",
        "2b7e151628aed2a6abf7158809cf4f3c 6bc1bee22e409f96e93d7e117393172a "
        "3ad77bb40d7a3660a89ecaf32466ef97",
    )
]


def random_target(bits, seed=0):
    return f"sbox:{table_hex(random_box(bits, seed))}"


def tvla_of(target, patch=None, **options):
    """At order 1. `patch` is a fault to plant: a file of the firmware, its text, and the new."""
    options = plan.resolve(CaptureOptions.parse({"target": target, "seed": 1} | options))
    firmware = build(options, patch and patched_sources(*patch))
    live = LiveCapture(options, EmulatedBench(Elf(firmware.elf.read_bytes()), options))
    return masklab.tvla(live, blame=False)


class LayerBench(GadgetBench):
    """Puts its own shares into the state just before a whole layer."""

    def __init__(self, **options):
        bench = masklab.stream(PRESENT, region="round1.sbox", traces=1, **options).bench
        self.trace, self.shares = entered_at(bench, bench.span), bench.options.shares
