"""A seed's samples never change while `MODEL_VERSION` stays.

After a deliberate change, raise that and run `python tests/emulator/test_pinned_samples.py`.
"""

import hashlib
import json
import random
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).parent.parent))
import masklab
from masklab import _native
from masklab.toolchain.elf import Elf
from support import DATA, assembly, random_code
from support.random_code import ALU, COMPUTE, FLOAT, FLOW, MEMORY

PINS = DATA / "sample_hashes.json"
MODELS = {
    "transition": {},
    "value": {"leakage": "value"},
    "weighted": {"weights": "alu=0.3,memory=-2"},
}


def digest(*parts):
    return hashlib.sha256(b"".join(bytes(part) for part in parts)).hexdigest()[:16]


def of_random_code(templates):
    """It needs only an assembler, so it is the same on every machine."""
    bodies = random_code.sequences(templates, ALU + COMPUTE, random.Random(1), rounds=4)
    images = assembly.assemble(bodies)
    states = np.frombuffer(random.Random(2).randbytes(70 * assembly.STATE_BYTES), np.uint8)
    runs = (
        assembly.run(image, states.reshape(70, -1).copy(), components).traces
        for image in images
        for components in (None, ["value"], ["register", "latch_b", "data_bus"])
    )
    return digest(*images), digest(*runs)


def of_cipher(target, **options):
    inputs = {"plan": "random", "vary": "both", "traces": 70, "seed": 5}
    with masklab.stream(target, **inputs, **options) as live:
        return digest(Elf(live.info.elf).section(".cipher_code")), digest(live.read().traces)


CASES = {
    "alu": partial(of_random_code, ALU),
    "compute": partial(of_random_code, COMPUTE + FLOAT),
    "memory": partial(of_random_code, ALU[:20] + MEMORY),
    "flow": partial(of_random_code, ALU[:20] + FLOW * 3),
    **{
        f"pyjamask128, {gadget}, {model}": partial(
            of_cipher, "pyjamask128", gadget=gadget, **options
        )
        for gadget in ("v1", "hardened")
        for model, options in MODELS.items()
    },
    "pyjamask96, v2, 9 shares": partial(
        of_cipher, "pyjamask96", gadget="v2", shares=9, region="round2"
    ),
    **{
        target: partial(of_cipher, target)
        for target in ("aes128", "mysterion128", "skinny-64-64", "pyjamask96-aead")
    },
}


@pytest.mark.parametrize("case", CASES)
def test_the_samples_are_those_of_this_model_version(case):
    pinned = json.loads(PINS.read_text())[str(_native.MODEL_VERSION)][case]
    code, samples = CASES[case]()
    if code != pinned["code"] and CASES[case].func is of_cipher:
        pytest.skip("another compiler, or other sources, made this firmware")
    assert {"code": code, "samples": samples} == pinned


if __name__ == "__main__":
    pins = {case: dict(zip(("code", "samples"), run(), strict=True)) for case, run in CASES.items()}
    PINS.write_text(json.dumps({_native.MODEL_VERSION: pins}, indent=1) + "\n")
