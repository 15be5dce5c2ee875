"""`verify` on functions that it has never met, against brute force on Unicorn."""

import pytest

import masklab
from support import own, small_programs
from support.own import assembly_target

SHARED = {"role": "plaintext", "bytes": 4, "shares": 2}


def verified(body, **options):
    return masklab.verify(assembly_target(f"{body}\nbx lr", [SHARED]), **options)


def test_a_transition_joins_two_shares_that_no_value_joins():
    body = "ldr r1, [r0]\nldr r1, [r0, #4]"
    assert verified(body, leakage="value").verdict == "secure"
    (probe,) = verified(body).witness
    assert (probe.line, probe.instruction) == (7, "ldr r1, [r0, #4]")


@pytest.mark.parametrize(
    ("operation", "of_words", "of_bits"),
    [
        ("eor r3, r1, r2", "leak", "leak"),
        # Each bit is masked, but the masks cancel in the XOR of all of them.
        ("eor r3, r1, r2, ror #1", "leak", "secure"),
        ("pkhbt r3, r1, r2, lsl #16", "leak", "secure"),
        ("pkhbt r3, r1, r2", "secure", "secure"),
        # All 32 bits are entangled, which is too many to count.
        ("and r3, r1, r2, ror #7", "unknown", "secure"),
    ],
)
def test_it_reasons_on_bits(operation, of_words, of_bits):
    body = f"ldr r1, [r0]\nldr r2, [r0, #4]\n{operation}"
    verdicts = [verified(body, leakage="value", probe=probe).verdict for probe in ("word", "bit")]
    assert verdicts == [of_words, of_bits]


def test_an_addition_of_shares_is_never_secure():
    body = "ldr r1, [r0]\nldr r2, [r0, #4]\nadds r3, r1, r2"
    assert verified(body, leakage="value").verdict == "leak"


def test_a_branch_on_a_secret_is_a_leak_and_one_on_a_share_is_unknown():
    load = "ldrb r1, [r0]\nldrb r2, [r0, #4]\n"
    branch = "\nlsls r1, #31\nbeq 1f\nnop\n1:"
    result = verified(f"{load}eors r1, r2{branch}", leakage="value")
    assert result.verdict == "leak"
    result = verified(load + branch, leakage="value")
    assert result.verdict == "unknown" and "constant-time" in result.reason


def test_code_that_reads_no_input_is_not_called_secure():
    assert verified("movs r1, #1").verdict == "unknown"


def test_a_linked_elf_is_verified_and_an_image_is_told_the_remedy():
    elf = own.linked("toy.c", "toy.elf", "-O1", "-g")
    result = masklab.verify(own.target(elf=elf, call="tail", argument=[SHARED]))
    assert result.verdict in ("secure", "leak") and result.terms
    image = own.target(elf=own.image("image.elf"), simpleserial="1.1", argument=own.XOR_ARGUMENTS)
    result = masklab.verify(image)
    assert result.verdict == "unknown" and "call" in result.reason


@pytest.mark.parametrize(("shares", "count"), [(2, 40), (3, 25)])
def test_random_programs_agree_with_brute_force(shares, count):
    tally = small_programs.compared(shares, count, seed=1)
    assert tally["secure"] >= 3 and tally["leak"] >= 3 and tally["unknown"] <= count // 10
