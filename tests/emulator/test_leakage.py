"""Each component of the leakage model against a count by hand."""

import pytest

from support.assembly import STATE, bits_leaked

VALUES = {
    "r1": 0xFF,
    "r2": 0x0F,
    "r3": 0xF000,
    "r4": 0x7,
    "r7": STATE + 64,
    "memory": [0x3, 0xFF00FF],
}


@pytest.mark.parametrize(
    ("component", "body", "last_cycles"),
    [
        ("value", "eor r0, r1, r2; and r0, r1, r2; cmp r1, r2", [4, 4, 4]),
        ("value", "ldr r0, [r7, #4]; nop; str r1, [r7]", [0, 16, 0, 8]),
        ("value", "ldm r7, {r0, r1}", [0, 2, 16]),
        ("register", "mov r1, r2; mov r1, r3; ldr r1, [r7]", [4, 8, 0, 6]),
        ("memory", "str r1, [r7]; str r2, [r7]; strb r4, [r7, #4]", [6, 4, 5]),
        ("latch_a", "eor r0, r1, r4; eor r0, r2, r4; mov r0, r3; eor r0, r1, r4", [4, 0, 4]),
        (
            "latch_b",
            "eor r0, r4, r1; eor r0, r4, r2, lsl #4; str r3, [r7]; mov r0, #1; nop; mov r0, r2",
            [4, 8, 0, 0, 8],
        ),
        ("alu", "mov r0, r1; str r3, [r7]; eor r0, r1, r2", [0, 4]),
        ("load_bus", "ldr r0, [r7]; str r1, [r7]; ldrb r0, [r7, #4]", [0, 0, 14]),
        ("store_bus", "str r1, [r7]; ldr r0, [r7, #4]; str r2, [r7]", [0, 0, 4]),
        ("data_bus", "str r1, [r7]; ldr r0, [r7, #4]; str r2, [r7]", [0, 8, 12]),
    ],
)
def test_a_component_leaks_what_it_should(component, body, last_cycles):
    assert bits_leaked(body, [component], **VALUES)[-len(last_cycles) :] == last_cycles


def test_a_sample_is_the_sum_of_its_components():
    # Value 4, register 4, latch A 4, latch B 4 and the ALU's result 0.
    assert bits_leaked("eor r0, r1, r2; eor r5, r2, r1", **VALUES)[-1] == 16
