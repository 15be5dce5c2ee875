/* PASS name, steps: defines name(to, from, other), a linear map on four shared words.
 *
 * For each share index it loads `from` into x0 to x3, runs the macros named by `steps`, and stores
 * x0 to x3 in `to`, which may be `from`. A step may use t0 to t3, u and v, and LOAD_ROWS of `other`.
 *
 * Leakage:  one share index at a time, and SEPARATE stands between them.
 * Evidence: emulator only; unverified on silicon.
 */
#include "masking/separation.inc"

to      .req r0
from    .req r1
other   .req r2
u       .req r3
x0      .req r4
x1      .req r5
x2      .req r6
x3      .req r7
t0      .req r8
t1      .req r9
t2      .req r10
t3      .req r11
v       .req r12
limit   .req lr

#define ROW (4 * SHARES)

.macro LOAD_ROWS letter, base
    ldr     \letter\()3, [\base, #3 * ROW]
    ldr     \letter\()2, [\base, #2 * ROW]
    ldr     \letter\()1, [\base, #ROW]
    ldr     \letter\()0, [\base], #4
.endm

.macro PASS name, steps:vararg
FUNCTION \name
    push    {r3-r11, lr}
    add     limit, to, #ROW
1:  LOAD_ROWS x, from
    .irp step, \steps
    \step
    .endr
    str     x3, [to, #3 * ROW]
    str     x2, [to, #2 * ROW]
    str     x1, [to, #ROW]
    str     x0, [to], #4
    SEPARATE limit, x0, x1, x2, x3, t0, t1, t2, t3, u, v
    cmp     to, limit
    bne     1b
    pop     {r3-r11, pc}
END \name
.endm

/* Exchanges the bits of `low` under `mask` with those of `high` that lie `shift` places above. */
.macro SWAP_BITS low, high, shift, mask
    eor     u, \low, \high, lsr #\shift
    and     u, u, #\mask
    eor     \low, \low, u
    eor     \high, \high, u, lsl #\shift
.endm
