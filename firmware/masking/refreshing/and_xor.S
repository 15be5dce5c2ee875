/* masked_and_xor(c, a, b): c ^= a & b. The ISW multiply-accumulate, block by block. Copies of a and
 * b are cut into blocks of four shares, and a block is shared afresh before it meets another. So a
 * word is in at most seven products, where plain ISW puts it in SHARES of them.
 *
 * The last block takes the shares that are left over, since a block of one could not be refreshed.
 * Below eight shares there is only that block, and the gadget is `hardened`.
 *
 * Random:   SHARES * (SHARES - 1) / 2 words for the pairs, and 3/4 as many for the blocks.
 * RAM:      8 * SHARES bytes for the copies.
 * Leakage:  SNI. Told every word of the blocks' refreshes, an attacker faces `hardened`.
 * Evidence: emulator only; unverified on silicon.
 */

/* Even. Tests take 2, which brings the refreshes within reach of an exhaustive search. */
#ifndef BLOCK
#define BLOCK 4
#endif

#if SHARES < 2 * BLOCK
#include "masking/tiled/and_xor.S"
#else

#define UNROLLED
#include "masking/tile.inc"

#define ROW        (4 * SHARES)
#define LAST_BLOCK (BLOCK + SHARES % BLOCK)

/* On the stack, above the dummy word: the bytes from this block to its partner, and to the last. */
#define TO_PARTNER 4
#define TO_LAST    8

    .local  operand_copies
    .comm   operand_copies, 2 * ROW, 4

/* The sum of the block stays as it is. */
.macro REFRESH_BLOCK at, count
    LOAD_SHARE a_0, [\at]
    .set    .Lk, 1
    .rept   \count - 1
    LOAD_SHARE a_j, [\at, #4 * .Lk]
    LOAD_MASK sum_0, rng, c_at
    COMPUTE eor, a_0, a_0, sum_0, rng
    CONSUME eor, a_j, a_j, sum_0, rng
    STORE_SHARE a_j, rng, \at, 4 * .Lk
    .set    .Lk, .Lk + 1
    .endr
    STORE_SHARE a_0, rng, \at
.endm

.macro REFRESH_OPERANDS count
    REFRESH_BLOCK a_at, \count
    REFRESH_BLOCK b_at, \count
.endm

.macro MOVE_POINTERS operation, distance
    \operation c_at, \distance
    \operation a_at, \distance
    \operation b_at, \distance
.endm

.macro MOVE_BY_PARTNER operation
    ldr     a_j, [sp, #TO_PARTNER]
    MOVE_POINTERS \operation, a_j
.endm

/* All products between this block and its partner, which has `count` shares. */
.macro MEET_PARTNER count
    REFRESH_OPERANDS BLOCK
    .set    .Li, 0
    .rept   BLOCK / 2
    LOAD_OPERANDS 0, 4 * .Li
    LOAD_OPERANDS 1, 4 * .Li + 4
    MOVE_BY_PARTNER adds
    BEGIN_J
    AGAINST_SHARES 0, \count
    MOVE_BY_PARTNER subs
    STORE_SHARE c_0, rng, c_at, 4 * .Li
    STORE_SHARE c_1, rng, c_at, 4 * .Li + 4
    .set    .Li, .Li + 2
    .endr
    /* For the partner's next use. */
    MOVE_BY_PARTNER adds
    REFRESH_OPERANDS \count
    MOVE_BY_PARTNER subs
.endm

FUNCTION masked_and_xor
    push    {r1-r11, lr}
    movw    rng, #:lower16:operand_copies
    movt    rng, #:upper16:operand_copies
    add     c_1, rng, #ROW
1:  LOAD_SHARE a_j, [a_at], #4
    LOAD_SHARE b_j, [b_at], #4
    STORE_SHARE a_j, c_1, rng
    STORE_SHARE b_j, c_1, rng, ROW
    adds    rng, #4
    cmp     rng, c_1
    bne     1b
    mov     b_at, rng
    sub     a_at, rng, #ROW
    movw    rng, #:lower16:RNG_BASE
    movt    rng, #:upper16:RNG_BASE
    ldr     a_j, [sp]
    mov     a_j, #4 * (SHARES - LAST_BLOCK)
    str     a_j, [sp, #TO_LAST]
.Lblock:
    ALL_PAIRS BLOCK
    ldr     a_j, [sp]
    movs    a_j, #4 * BLOCK
#if SHARES >= 3 * BLOCK
    b       .Lnext_partner
.Lpartner:
    MEET_PARTNER BLOCK
    adds    a_j, #4 * BLOCK
.Lnext_partner:
    str     a_j, [sp, #TO_PARTNER]
    ldr     b_j, [sp, #TO_LAST]
    cmp     a_j, b_j
    bne     .Lpartner
#else
    str     a_j, [sp, #TO_PARTNER]
#endif
    MEET_PARTNER LAST_BLOCK
    MOVE_POINTERS adds, #4 * BLOCK
    subs    a_j, #4 * BLOCK
    str     a_j, [sp, #TO_LAST]
    bne     .Lblock
    ALL_PAIRS LAST_BLOCK
    LEAVE_TILE
    add     sp, #8
    pop     {r3-r11, pc}
END masked_and_xor
#endif
