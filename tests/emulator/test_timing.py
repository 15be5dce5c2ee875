"""The cycle model against sequences counted by hand from the table in docs/emulator.md."""

from pathlib import Path

import pytest

import masklab
from support import own
from support.assembly import STATE, bits_leaked

MEMORY = STATE + 64


@pytest.mark.parametrize(
    ("body", "cycles"),
    [
        ("", 0),
        ("adds r0, r1; eor r0, r1, r2, ror #3; mov r3, #5", 3),
        ("mul r0, r1, r2; mla r0, r1, r2, r3; umull r0, r1, r2, r3", 3),
        ("ldr r0, [r7]", 2),
        ("ldr r0, [r7]; ldr r1, [r7, #4]; ldr r2, [r7, #8]", 4),
        ("ldr r0, [r7]; ldr r1, [r7, r0]", 4),
        ("ldr r0, [r7]; adds r1, #1; ldr r2, [r7]", 5),
        ("str r0, [r7]; str r1, [r7, #4]", 2),
        ("str r0, [r7, r1]", 2),
        ("ldr r0, [r7]; str r0, [r7, r1]", 3),
        ("str r0, [r7]; ldr r1, [r7]", 3),
        ("adds r7, #4; ldr r0, [r7]", 4),
        ("adds r7, #4; str r0, [r7]", 3),
        ("ldrd r0, r1, [r7]; strd r0, r1, [r7]", 6),
        ("ldm r7, {r0-r4}; stm r7, {r0-r2}", 10),
        ("push {r0, r1}; pop {r0, r1}", 6),
        ("b 1f; nop; 1:", 3),
        ("cmp r0, r0; bne 1f; 1:", 2),
        ("cmp r0, r0; beq 1f; nop; 1:", 4),
        ("movs r0, #3; 1: subs r0, #1; bne 1b", 1 + 3 + 3 + 3 + 1),
        ("bl 1f; b 2f; 1: bx lr; 2:", 9),
        (
            "bl 1f; b 2f; 1: push {lr}; pop {r0}; push {r0, lr}; pop {r0, pc}; 2:",
            3 + 2 + 2 + 3 + 5 + 3,
        ),
        ("adr r0, 1f; adds r0, #1; str r0, [r7]; ldr pc, [r7]; .balign 4; 1:", 8),
        ("cmp r0, r0; ite eq; moveq r1, #1; movne r1, #2", 4),
        ("udiv r0, r1, r2", 2),
        ("mvn r1, #0; movs r2, #1; udiv r0, r1, r2", 14),
    ],
)
def test_cycles(body, cycles):
    assert len(bits_leaked(body, r7=MEMORY)) == cycles


@pytest.mark.parametrize(
    ("body", "cycles"),
    [
        ("b.n 1f; nop; 1: nop.w", 3),
        ("b.n 1f; 1: nop.w", 4),
        ("b.n 1f; 1: nop", 3),
        ("cmp r0, r0; bne 1f; 1: nop.w", 3),
        ("str r1, [r0]; ldr r2, [r0]", 2),
        ("str r1, [r0, r3]; ldr r2, [r0]", 4),
        ("str r1, [r0]; str r1, [r0, r3]", 3),
    ],
)
def test_cycles_of_the_stm32f303(body, cycles):
    source = Path("f.S").resolve()
    functions = (
        f".balign 4; .global {name}; .thumb_func; {name}: movs r3, #0; nop; {code}; nop; bx lr\n"
        for name, code in {"f": body, "empty": ""}.items()
    )
    source.write_text(own.ASSEMBLY_HEAD + "".join(functions))
    elf = own.linked(source, "f.elf")
    whole, frame = (
        masklab.cycles(own.target(elf=elf, call=name, chip="stm32f303")).cycles
        for name in ("f", "empty")
    )
    assert whole - frame == cycles
