#include "masking/separation.inc"

/* masked_and_xor(c, a, b): c ^= a & b. The ISW multiply-accumulate, tiled: shares i and i + 1 of
 * all three operands stay in registers while j runs over the rest. That takes all 14 registers.
 *
 * Random:   SHARES * (SHARES - 1) / 2 words.
 * Cycles:   with the fast RNG, 10 for a pair of shares; under HARDENED, 19.5.
 * Leakage:  no value depends on a secret: each random word enters c[j] before its two products.
 *           Transitions join shares unless HARDENED is set.
 * Evidence: emulator only; unverified on silicon.
 */
c_at    .req r0
a_at    .req r1
b_at    .req r2
rng     .req r3
term    .req r4
c_j     .req r5
a_j     .req r6
b_j     .req r7
a_0     .req r8
b_0     .req r9
c_0     .req r10
a_1     .req r11
b_1     .req r12
c_1     .req lr

/* Up to here all is unrolled. Beyond, the loop over j takes 2^LOOP_BITS shares a turn. */
#define MOST_UNROLLED 8
#define LOOP_BITS     4

/* On the stack, above the dummy word: the end of `a`, and the bytes of it behind this tile. */
#define A_END  4
#define BEHIND 8

.macro PRODUCT sum, x, y
    COMPUTE and, term, \x, \y, rng
    CONSUME eor, \sum, \sum, term, rng
.endm

.macro PAIR i, j
    LOAD_MASK term, rng, a_at
    COMPUTE eor, c_\i, c_\i, term, rng
    CONSUME eor, c_\j, c_\j, term, rng
    PRODUCT c_\j, a_\i, b_\j
    PRODUCT c_\j, a_\j, b_\i
.endm

.macro LOAD_OPERANDS slot, offset
    LOAD_SHARE a_\slot, [a_at, #\offset]
    LOAD_SHARE b_\slot, [b_at, #\offset]
    LOAD_SHARE c_\slot, [c_at, #\offset]
.endm

.macro LOAD_AND_ADVANCE slot, bytes
    LOAD_SHARE a_\slot, [a_at], #\bytes
    LOAD_SHARE b_\slot, [b_at], #\bytes
    LOAD_SHARE c_\slot, [c_at], #\bytes
.endm

/* The pair comes first, so that its random word is loaded in the shadow of the other loads. */
.macro WITHIN_TILE
    PAIR    0, 1
    PRODUCT c_0, a_0, b_0
    PRODUCT c_1, a_1, b_1
.endm

.macro AGAINST_TILE offset
    PAIR    0, j
    PAIR    1, j
    STORE_SHARE c_j, rng, c_at, \offset
.endm

.macro LAST_OF_ODD offset
#if SHARES % 2
    LOAD_OPERANDS j, \offset
    PRODUCT c_j, a_j, b_j
    STORE_SHARE c_j, rng, c_at, \offset
#endif
.endm

FUNCTION masked_and_xor
#if SHARES == 1
    push    {r3-r7, lr}
    LAST_OF_ODD 0
    SEPARATE rng, c_j, a_j, b_j
    pop     {r3-r7, pc}
#elif SHARES <= MOST_UNROLLED
    push    {IF_HARDENED(r3,) r4-r11, lr}
    ldr     rng, =RNG_BASE
    .set    .Li, 0
    .rept   SHARES / 2
    LOAD_OPERANDS 0, 4 * .Li
    LOAD_OPERANDS 1, 4 * .Li + 4
    WITHIN_TILE
    .set    .Lj, .Li + 2
    .rept   SHARES - .Lj
    LOAD_OPERANDS j, 4 * .Lj
    AGAINST_TILE 4 * .Lj
    .set    .Lj, .Lj + 1
    .endr
    STORE_SHARE c_0, rng, c_at, 4 * .Li
    STORE_SHARE c_1, rng, c_at, 4 * .Li + 4
    .set    .Li, .Li + 2
    .endr
    LAST_OF_ODD 4 * .Li
    /* The pop overwrites the other registers with the caller's public values. */
    SEPARATE rng, b_1, c_1
    pop     {IF_HARDENED(r3,) r4-r11, pc}
#else
    push    {r1-r11, lr}
    ldr     rng, =RNG_BASE
    add     a_j, a_at, #4 * SHARES
    str     a_j, [sp, #A_END]
    mov     a_j, #4 * (SHARES - 2)
.Ltile:
    str     a_j, [sp, #BEHIND]
    LOAD_OPERANDS 1, 4
    LOAD_AND_ADVANCE 0, 8
    WITHIN_TILE
#if SHARES % 2 == 0
    cmp     a_j, #0
    beq     .Lstore_tile
#endif
    /* The first turn is entered partway, so that the last ends with the last share. */
    ubfx    a_j, a_j, #2, #LOOP_BITS
    tbh     [pc, a_j, lsl #1]
.Lentries:
    .hword  (.Lleft16 - .Lentries) / 2
    .irp left, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    .hword  (.Lleft\left - .Lentries) / 2
    .endr
    .irp left, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1
.Lleft\left:
    .if \left <= SHARES - 2
    LOAD_AND_ADVANCE j, 4
    AGAINST_TILE -4
    .endif
    .endr
#if SHARES - 2 > 1 << LOOP_BITS
    ldr     a_j, [sp, #A_END]
    cmp     a_at, a_j
    bne     .Lleft16
#endif
    ldr     a_j, [sp, #BEHIND]
    subs    c_at, a_j
    subs    a_at, a_j
    subs    b_at, a_j
.Lstore_tile:
    STORE_SHARE c_0, rng, c_at, -8
    STORE_SHARE c_1, rng, c_at, -4
    subs    a_j, #8
    bpl     .Ltile
    add     sp, #8
    LAST_OF_ODD 0
    SEPARATE rng, b_1, c_1
    pop     {r3-r11, pc}
#endif
END masked_and_xor
