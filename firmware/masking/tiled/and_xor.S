/* masked_and_xor(c, a, b): c ^= a & b. The ISW multiply-accumulate, tiled: shares i and i + 1 of
 * all three operands stay in registers while j runs over the rest.
 *
 * Random:   SHARES * (SHARES - 1) / 2 words.
 * Cycles:   with the fast RNG, 10 for a pair of shares; under HARDENED, 15.5.
 * Leakage:  SNI on values. For that, both cross products are added to their random word before a
 *           share of c gets any: or its partial sum and the output would differ by bare products.
 *           Transitions join shares unless HARDENED is set.
 * Evidence: emulator only; unverified on silicon.
 */

/* Up to here all is unrolled. Beyond, the loop over j takes 2^LOOP_BITS shares a turn. */
#if SHARES <= 8
#define UNROLLED
#endif
#define LOOP_BITS 4

#include "masking/tile.inc"

/* On the stack, above the dummy word: the end of `a`, and the bytes of it behind this tile. */
#define A_END  4
#define BEHIND 8

FUNCTION masked_and_xor
#if SHARES == 1
    push    {r3-r7, lr}
    LAST_OF_ODD SHARES, 0
    SEPARATE rng, sum_0, a_j, b_j
    pop     {r3-r7, pc}
#elif defined(UNROLLED)
    push    {IF_HARDENED(r3,) r4-r11, lr}
    ldr     rng, =RNG_BASE
    ALL_PAIRS SHARES
    LEAVE_TILE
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
    LOAD_SHARE a_0, [a_at], #8
    LOAD_SHARE b_0, [b_at], #8
    LOAD_SHARE c_0, [c_at], #8
    WITHIN_TILE
    DIAGONALS
#if SHARES % 2 == 0
    cmp     a_j, #0
    beq     .Lstore_tile
#endif
    /* The first turn is entered partway, so that the last ends with the last share. */
    ubfx    sum_1, a_j, #2, #LOOP_BITS
    BEGIN_J
    tbh     [pc, sum_1, lsl #1]
.Lentries:
    .hword  (.Lleft16 - .Lentries) / 2
    .irp left, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    .hword  (.Lleft\left - .Lentries) / 2
    .endr
.Lturn:
    .irp left, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1
    .if \left < SHARES - 2
    END_J   has_next=1
    .endif
.Lleft\left:
    .if \left <= SHARES - 2
    AGAINST_TILE
    .endif
    .endr
#if SHARES - 2 > 1 << LOOP_BITS
    ldr     a_j, [sp, #A_END]
    cmp     a_at, a_j
    bne     .Lturn
#endif
    ldr     a_j, [sp, #BEHIND]
    END_J
    subs    c_at, a_j
    subs    a_at, a_j
    subs    b_at, a_j
.Lstore_tile:
    STORE_SHARE c_0, rng, c_at, -8
    STORE_SHARE c_1, rng, c_at, -4
    subs    a_j, #8
    bpl     .Ltile
    add     sp, #8
    LAST_OF_ODD SHARES, 0
    LEAVE_TILE
    pop     {r3-r11, pc}
#endif
END masked_and_xor
