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

/* A file whose passes take only two words defines this first. */
#ifdef TWO_ROWS
#define IF_FOUR_ROWS(...)
#else
#define IF_FOUR_ROWS(...) __VA_ARGS__
#endif

.macro LOAD_ROWS letter, base
    IF_FOUR_ROWS(ldr \letter\()3, [\base, #3 * ROW])
    IF_FOUR_ROWS(ldr \letter\()2, [\base, #2 * ROW])
    ldr     \letter\()1, [\base, #ROW]
    ldr     \letter\()0, [\base], #4
.endm

/* For steps that need only some of t0 to t3: the others are neither saved nor cleared. */
.macro PASS_WITH temporaries, name, steps:vararg
FUNCTION \name
    push    {IF_HARDENED(r3,) r4-r7, \temporaries, lr}
#if SHARES > 1 || defined(HARDENED)
    add     limit, to, #ROW
#endif
1:  LOAD_ROWS x, from
    .irp step, \steps
    \step
    .endr
    IF_FOUR_ROWS(str x3, [to, #3 * ROW])
    IF_FOUR_ROWS(str x2, [to, #2 * ROW])
    str     x1, [to, #ROW]
    str     x0, [to], #4
    SEPARATE limit, x0, x1, x2, x3, u, v, \temporaries
#if SHARES > 1
    cmp     to, limit
    bne     1b
#endif
    pop     {IF_HARDENED(r3,) r4-r7, \temporaries, pc}
END \name
.endm

.macro PASS name, steps:vararg
    PASS_WITH "t0, t1, t2, t3", \name, \steps
.endm

/* Exchanges the bits of `low` under `mask` with those of `high` that lie `shift` places above.
 * The mask is a constant or a register. */
.macro SWAP_BITS low, high, shift, mask
    eor     u, \low, \high, lsr #\shift
    and     u, u, \mask
    eor     \low, \low, u
    eor     \high, \high, u, lsl #\shift
.endm

.macro SWAP_WORDS first, second
    mov     u, \first
    mov     \first, \second
    mov     \second, u
.endm

/* A step of bitslicing, on one or two pairs of words: trades bit `bit` of a bit's position for the
 * choice of the word. The first of a pair gets the positions in which that bit was 0. */
.macro TRADE bit, first, second, third, fourth
    mov     v, #0xffffffff / ((1 << (1 << \bit)) + 1)
    SWAP_BITS \second, \first, (1 << \bit), v
    .ifnb \third
    SWAP_BITS \fourth, \third, (1 << \bit), v
    .endif
.endm

/* Rotates the nibbles under the constant `mask` to the right. */
.macro ROTATE_NIBBLES x, count, mask
    .set    .Lwrapped, \mask & (0x11111111 * ((1 << \count) - 1))
    and     u, \x, #\mask ^ .Lwrapped
    and     v, \x, #.Lwrapped
    bic     \x, \x, #\mask
    orr     \x, \x, u, lsr #\count
    orr     \x, \x, v, lsl #4 - \count
.endm
