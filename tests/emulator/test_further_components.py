"""The components beyond `transition`, against bits counted by hand from docs/leakage-models.md."""

from pathlib import Path

import pytest

import masklab
from support import mutants, own
from support.assembly import STATE, bits_leaked

MEMORY = STATE + 64
VALUES = {"r1": 0xFF, "r2": 0xF0F0, "r3": 0x8000_0001, "r7": MEMORY, "memory": [0x0F03_0107]}


@pytest.mark.parametrize(
    ("component", "body", "bits"),
    [
        ("port_a", "movs r1, #0; mov r2, r0; mov.w r3, r0; teq r0, r0", [8, 8, 0, 8]),
        ("moved_a", "movs r1, #0; mov r2, r0; teq r0, r0", [8, 0, 8]),
        ("port_b", "ldr.n r1, [r7]; ldr.w r2, [r7]; teq r0, r0", [0, 8, 0, 8]),
        ("held_b", "teq r0, r1; adds r4, #255; teq r0, r2", [8, 0, 8]),
        ("loaded_b", "ldr.w r1, [r7]; ldr.w r2, [r7]", [0, 8, 8]),
        ("unshifted_b", "teq r0, r1, lsl #28; teq r0, r1, lsr #8", [8, 0]),
        ("discarded", "b 1f; teq r1, r0; teq r2, r3; teq r3, r1; 1:", [0, 0, 8 + 8 + 2]),
        ("store_lanes", "strb r1, [r7]; strh r2, [r7]; nop; nop", [32, 16, 16, 0]),
        ("load_lanes", "ldrb r0, [r7, #2]; ldrb r0, [r7, #3]; nop", [0, 2, 6, 4]),
        ("loaded", "ldrb r0, [r7]; str r1, [r7]", [0, 3, 0]),
        ("result_bus", "mov r0, r1; ldrb r0, [r7]", [8, 0, 5]),
        ("address_bus", "str r0, [r7]; str r0, [r7, #4]; nop", [3, 1, 4]),
        ("ram_bus", "strb r1, [r7]; nop", [15, 15]),
        ("ram_read", "strb r1, [r7]; nop", [10, 10]),
        ("ram_word", "ldr r0, [r7]; ldr r0, =0x12345678; strb r1, [r7]", [0, 10, 0, 5]),
        ("ram_lanes", "ldrb r0, [r7, #3]; ldrb r0, [r7]; strb r1, [r7]", [0, 4, 3, 5]),
    ],
)
def test_bits(component, body, bits):
    cleared = "ldr.w r0, [r7, #8]; teq r0, r0; nop; "
    assert bits_leaked(cleared + body, [component], **VALUES)[4:] == bits


def test_the_multiplexers_join_registers_that_no_instruction_reads():
    given, zeros = (
        bits_leaked("teq r0, r0; teq r1, r0", ["multiplexers"], **values)[-1]
        for values in ({"r1": 0xFF, "r2": 0xF0F0, "r3": 0xF0F3}, {})
    )
    assert given - zeros == 3 * 8 + 2


@pytest.mark.parametrize(
    ("component", "meeting"),
    [
        ("port_a", "teq r1, r3; mov r2, r3"),
        ("port_b", "teq r3, r1; ldr.n r2, [r0, #8]"),
        ("held_b", "teq r3, r1; adds r3, #0; teq r3, r2"),
        ("loaded_b", "teq r3, r1; ldr.w r2, [r0, #8]"),
        ("discarded", "teq r1, r3; b 1f; teq r2, r3; 1:"),
    ],
)
def test_strict_sees_a_meeting_that_transition_does_not(component, meeting):
    loads = "mov.w r3, #0; ldr.w r1, [r0]; ldr.w r12, [r0, #8]; ldr.w r2, [r0, #4]; teq r3, r3"
    body = f"{loads}; {meeting}; teq r3, r3; bx lr; nop; nop"
    Path("f.S").write_text(f"{own.ASSEMBLY_HEAD}.global f\n.thumb_func\nf: {body}\n")
    elf = own.linked(Path("f.S").resolve(), "f.elf")
    target = own.target(elf=elf, call="f", argument=[own.WORD | {"shares": 2}])
    assert masklab.verify(target).verdict == "secure"
    assert component in masklab.verify(target, leakage="strict").findings[0].components
    tested = masklab.tvla(masklab.stream(target, leakage="strict", traces=2000, fixed="00" * 4))
    assert component in tested.findings[0].components


def test_hardened_holds_under_strict_and_a_pop_of_neighbouring_shares_does_not():
    setup, apart = (
        {"target": "mysterion128", "region": "round1"},
        "mask_0  .req r6\nx_1     .req r7",
    )
    assert masklab.verify(**setup, leakage="strict").proved_by == "structure"
    with mutants.patched("masking/refresh_sni.S", apart, "mask_0 .req r7\nx_1 .req r6"):
        assert masklab.verify(**setup).verdict == "secure"
        (finding,) = masklab.verify(**setup, leakage="strict").findings
    assert finding.component == "loaded_b" and finding.instruction.startswith("pop")
