"""Images for both chips, as ELF and as HEX, and what real start-up code does on them."""

from pathlib import Path

import numpy as np
import pytest

import masklab
from support import own
from support.own import XOR_ARGUMENTS, assembly_target, target

SERIAL = {"simpleserial": "1.1", "argument": XOR_ARGUMENTS}
F303 = SERIAL | {"chip": "stm32f303"}
AES_ARGUMENTS = [{"role": role, "bytes": 16} for role in ("key", "plaintext", "ciphertext")]


@pytest.fixture
def lines(f303):
    own.run("arm-none-eabi-objcopy", "-O", "ihex", f303, Path("f303.hex").resolve())
    return Path("f303.hex").read_text().split()


def xor_by(name):
    return masklab.encrypt(name, "0000ffff", "12345678").hex()


def test_an_image_for_the_f303_gives_the_same_traces_as_elf_and_as_hex(f303, lines):
    traces = []
    for file in {"elf": f303}, {"hex": "f303.hex"}:
        name = target(**file, **F303)
        assert xor_by(name) == "1234a987"
        traces.append(masklab.stream(name, traces=70, seed=1).read().traces)
    assert np.array_equal(*traces)
    masklab.capture(name, "1.h5", traces=300, seed=1)
    Path("f303.hex").unlink()
    assert 0x10000000 in [finding.address for finding in masklab.tvla("1.h5").findings]


def test_only_another_chip_than_the_default_is_stored(f303, image):
    layouts = [
        masklab.stream(target(**keys), traces=1).info.settings["layout"]
        for keys in (F303 | {"elf": f303}, SERIAL | {"elf": image, "chip": "STM32F405"})
    ]
    assert [layout.get("chip") for layout in layouts] == ["stm32f303", None]


def test_an_image_for_the_other_chip_is_recognised(f303, image):
    with pytest.raises(masklab.InputError, match='Set chip = "stm32f303"'):
        xor_by(target(elf=f303, **SERIAL))
    with pytest.raises(masklab.InputError, match='Set chip = "stm32f405"'):
        xor_by(target(elf=image, **F303))


def test_an_image_that_never_turns_the_fpu_on_faults():
    elf = own.f303_image("floats.elf", "-DFLOATS", *own.CPUS["m4f"])
    with pytest.raises(masklab.BenchError, match=r"f303.c:\d+\): the FPU is used while it is off"):
        xor_by(target(elf=elf, **F303))


@pytest.mark.parametrize(
    "save",
    [
        lambda lines: "\r\n".join(lines) + "\r\n\r\n",
        lambda lines: "\ufeff" + " \n".join(lines).lower(),
    ],
)
def test_a_hex_file_reads_as_editors_save_it(lines, save):
    Path("f303.hex").write_bytes(save(lines).encode())
    assert xor_by(target(hex="f303.hex", **F303)) == "1234a987"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-3], "cut short"),
        (lambda lines: [lines[0], lines[1][:-2] + "xx", *lines[2:]], "invalid record at line 2"),
        (lambda lines: [lines[0], lines[1].replace("A0", "B0", 1), *lines[2:]], "checksum"),
        (lambda lines: lines[1:], "has data at 0x00000000"),
        (lambda lines: lines[-1:], "has data at no address"),
    ],
)
def test_a_damaged_hex_file_is_refused(lines, damage, cause):
    Path("f303.hex").write_text("\n".join(damage(lines)))
    with pytest.raises(masklab.InputError, match=cause):
        xor_by(target(hex="f303.hex", **F303))


def test_mistakes_with_hex_and_chip(f303):
    for keys, cause in [
        ({"hex": f303, **F303}, "is not Intel HEX"),
        ({"hex": "a.hex", "call": "f"}, "has no names"),
        ({"hex": "a.hex", "elf": f303, **F303}, "Give either"),
        ({"sources": ["f.c"], "call": "f", "chip": "stm32f303"}, "Drop chip"),
        ({"elf": f303, **SERIAL, "chip": "stm32f304"}, "stm32f303"),
    ]:
        with pytest.raises(masklab.InputError, match=cause):
            xor_by(target(**keys))
    with pytest.raises(masklab.InputError, match=r'with hex = "a\.hex"'):
        xor_by("a.hex")


def test_each_trace_has_its_own_bits_behind_a_bit_band_alias():
    body = """ldr r1, [r0]; ldr r2, =0x2001f000; str r1, [r2]; ldr r3, =0x223e0000
        ldr r12, [r3, #4 * 31]; strb r12, [r3, #4 * 9]
        and r1, #7; ldr r12, [r3, r1, lsl #2]; str r12, [r3, #4 * 20]
        ldr r1, [r2]; str r1, [r0]; bx lr"""
    batch = masklab.stream(assembly_target(body, [own.WORD]), traces=70, plan="random").read()
    given, found = (each.copy().view("<u4") for each in (batch.plaintext, batch.ciphertext))
    expected = given & ~np.uint32(1 << 9 | 1 << 20) | given >> 31 << 9
    assert (found == expected | (given >> (given & 7) & 1) << 20).all()


def test_a_secret_branch_is_found_in_code_that_runs_from_ram():
    body = """ldr r2, =0x2001f000; ldr r3, =0xbf00b101; str r3, [r2]
        ldr r3, =0x47704770; str r3, [r2, #4]; ldr r1, [r0]; and r1, #1; adds r2, #1; bx r2"""
    result = masklab.tvla(masklab.stream(assembly_target(body, [own.WORD]), traces=300))
    assert ("control_flow", 0x2001F000) in [(f.component, f.address) for f in result.findings]


@pytest.mark.parametrize("suffix", ["elf", "hex"])
@pytest.mark.parametrize("version", ["1.1", "2.1"])
@pytest.mark.parametrize("chip", ["stm32f405", "stm32f303"])
def test_cpa_breaks_newaes_simpleserial_aes(public, chip, version, suffix):
    file = public / "simpleserial-aes" / f"{chip}-{version}.{suffix}"
    if not file.exists():
        pytest.skip(f"{file.name} is not among the public files")
    name = target(**{suffix: file}, chip=chip, simpleserial=version, argument=AES_ARGUMENTS)
    key, plaintext = "2b7e151628aed2a6abf7158809cf4f3c", "3243f6a8885a308d313198a2e0370734"
    assert masklab.encrypt(name, key, plaintext).hex() == "3925841d02dc09fbdc118597196a0b32"
    masklab.capture(name, "aes.h5", plan="random", key=key, traces=300, seed=1)
    result = masklab.cpa("aes.h5", target="aes128")
    assert (result.key, result.verified) == (key, True)
