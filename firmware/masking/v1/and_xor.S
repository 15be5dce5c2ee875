#include "board/assembly.inc"
#include "board/rng.inc"

/* masked_and_xor(c, a, b): c ^= a & b. The ISW multiply-accumulate, variant v1 of section 5.2 of
 * the Pyjamask paper: share i of each operand stays in a register while j runs over the rest.
 *
 * Random:   SHARES * (SHARES - 1) / 2 words.
 * Leakage:  no value depends on a secret. Transitions do join shares, so with two shares it
 *           leaks at order 1 under the transition model. The paper's order of sums is not SNI:
 *           three shares of Pyjamask-96 leak at order 2, even where only values leak.
 * Evidence: emulator only; unverified on silicon.
 */
c_base  .req r0
a_base  .req r1
b_base  .req r2
c_i     .req r3
a_i     .req r4
b_i     .req r5
a_j     .req r6
b_j     .req r7
c_j     .req r8
i       .req r9     /* byte offsets */
j       .req r10
random  .req r11
rng     .req r12

FUNCTION masked_and_xor
    push    {r4-r11}
    ldr     rng, =RNG_BASE
    mov     i, #0
.Lnext_i:
    ldr     a_i, [a_base, i]
    ldr     b_i, [b_base, i]
    ldr     c_i, [c_base, i]
    and     a_j, a_i, b_i
    eors    c_i, a_j
    add     j, i, #4
    cmp     j, #4 * SHARES
    beq     .Ldone
.Lnext_j:
    LOAD_RANDOM random, rng, j
    ldr     a_j, [a_base, j]
    ldr     b_j, [b_base, j]
    ldr     c_j, [c_base, j]
    eor     c_i, c_i, random
    ands    b_j, a_i
    eor     b_j, b_j, random
    eor     c_j, c_j, b_j
    ands    a_j, b_i
    eor     c_j, c_j, a_j
    str     c_j, [c_base, j]
    add     j, j, #4
    cmp     j, #4 * SHARES
    bne     .Lnext_j
    str     c_i, [c_base, i]
    add     i, i, #4
    b       .Lnext_i
.Ldone:
    str     c_i, [c_base, i]
    pop     {r4-r11}
    bx      lr
END masked_and_xor
