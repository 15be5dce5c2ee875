#include "board/assembly.inc"
#include "board/rng.inc"

/* and_xor_CAB(rows): rows[C] ^= rows[A] & rows[B]. Variant v2 of section 5.2 of the Pyjamask
 * paper: shares i and i + 1 stay in registers, and one pointer serves all three operands, so each
 * choice of rows is a function of its own. The linker drops those that are not called.
 *
 * Random:   SHARES * (SHARES - 1) / 2 words.
 * Leakage:  as v1.
 * Evidence: emulator only; unverified on silicon.
 */
at      .req r0
rng     .req r1
random  .req r2
term    .req r3
a_j     .req r4
b_j     .req r5
c_j     .req r6
a_0     .req r7
b_0     .req r8
c_0     .req r9
a_1     .req r10
b_1     .req r11
c_1     .req r12
limit   .req lr

#define ROW (4 * SHARES)

.macro DIAGONAL i
    and     term, a_\i, b_\i
    eor     c_\i, c_\i, term
.endm

.macro PAIR i, j
    LOAD_RANDOM random, rng, at
    eor     c_\i, c_\i, random
    and     term, a_\i, b_\j
    eor     term, term, random
    eor     c_\j, c_\j, term
    and     term, a_\j, b_\i
    eor     c_\j, c_\j, term
.endm

.macro LOAD_OPERANDS slot, offset
    ldr     a_\slot, [at, #.La + \offset]
    ldr     b_\slot, [at, #.Lb + \offset]
    ldr     c_\slot, [at, #.Lc + \offset]
.endm

.macro INSTANCE c, a, b
    .set    .Lc, \c * ROW
    .set    .La, \a * ROW
    .set    .Lb, \b * ROW
FUNCTION and_xor_\c\a\b
    push    {r4-r11, lr}
    ldr     rng, =RNG_BASE
    add     limit, at, #ROW
#if SHARES > 1
1:  LOAD_OPERANDS 0, 0
    LOAD_OPERANDS 1, 4
    DIAGONAL 0
    DIAGONAL 1
    PAIR    0, 1
    adds    at, #8
    push    {at}
    cmp     at, limit
    beq     3f
2:  LOAD_OPERANDS j, 0
    PAIR    0, j
    PAIR    1, j
    str     c_j, [at, #.Lc]
    adds    at, #4
    cmp     at, limit
    bne     2b
3:  pop     {at}
    str     c_0, [at, #.Lc - 8]
    str     c_1, [at, #.Lc - 4]
    sub     term, limit, at
    cmp     term, #8
    bhs     1b
#endif
#if SHARES % 2
    LOAD_OPERANDS j, 0
    DIAGONAL j
    str     c_j, [at, #.Lc]
#endif
    pop     {r4-r11, pc}
END and_xor_\c\a\b
.endm

/* The assembler records no line for a function whose line is that of the one before. */
    INSTANCE 0, 1, 2
    INSTANCE 0, 1, 3
    INSTANCE 0, 2, 3
    INSTANCE 1, 0, 2
    INSTANCE 1, 0, 3
    INSTANCE 1, 2, 3
    INSTANCE 2, 0, 1
    INSTANCE 2, 0, 3
    INSTANCE 2, 1, 3
    INSTANCE 3, 0, 1
    INSTANCE 3, 0, 2
    INSTANCE 3, 1, 2
