#include "masking/separation.inc"

/* masked_and_xor(c, a, b): c ^= a & b. The ISW multiply-accumulate, tiled: shares i and i + 1 of
 * all three operands stay in registers while j runs over the rest. That takes all 14 registers.
 *
 * Random:   SHARES * (SHARES - 1) / 2 words.
 * Cycles:   with the fast RNG, 10 for a pair of shares; under HARDENED, 19.5.
 * Leakage:  SNI on values. For that, both cross products are added to their random word before
 *           c[j] gets any: or a partial sum of c[j] and the output would differ by bare products.
 *           Transitions join shares unless HARDENED is set.
 * Evidence: emulator only; unverified on silicon.
 */
c_at    .req r0
a_at    .req r1
b_at    .req r2
rng     .req r3
sum_0   .req r4
sum_1   .req r5
term    .req r5     /* while there is no sum_1 */
a_j     .req r6
b_j     .req r7
c_j     .req r7     /* after b_j has served */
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

.macro PRODUCT sum, x, y, via=term
    COMPUTE and, \via, \x, \y, rng
    CONSUME eor, \sum, \sum, \via, rng
.endm

/* Share j of an operand: at an offset when unrolled, or else the next. */
.macro LOAD_J operand, offset
#if SHARES <= MOST_UNROLLED
    LOAD_SHARE \operand\()_j, [\operand\()_at, #\offset]
#else
    LOAD_SHARE \operand\()_j, [\operand\()_at], #4
#endif
.endm

.macro LOAD_OPERANDS slot, offset
    LOAD_SHARE a_\slot, [a_at, #\offset]
    LOAD_SHARE b_\slot, [b_at, #\offset]
    LOAD_SHARE c_\slot, [c_at, #\offset]
.endm

/* The random word is loaded in the shadow of the tile's loads. */
.macro WITHIN_TILE
    LOAD_MASK sum_0, rng, a_at
    COMPUTE eor, c_0, c_0, sum_0, rng
    PRODUCT sum_0, a_0, b_1
    PRODUCT sum_0, a_1, b_0
    CONSUME eor, c_1, c_1, sum_0, rng
.endm

.macro DIAGONALS
    PRODUCT c_0, a_0, b_0
    PRODUCT c_1, a_1, b_1
.endm

/* Share j meets the tile in three steps: BEGIN_J, AGAINST_TILE, which leaves in sum_1 all that
 * c[j] gets, and END_J. Loads in a row cost a cycle each, so END_J also begins the next share. */
.macro BEGIN_J offset=0
    LOAD_J  a, \offset
    LOAD_MASK sum_0, rng, a_at
.endm

.macro AGAINST_TILE offset=0
    COMPUTE eor, c_0, c_0, sum_0, rng
    PRODUCT sum_0, a_j, b_0
    COMPUTE and, a_j, a_j, b_1, rng
    LOAD_J  b, \offset
    LOAD_MASK sum_1, rng, a_at
    COMPUTE eor, c_1, c_1, sum_1, rng
    CONSUME eor, sum_1, sum_1, a_j, rng
    PRODUCT sum_0, a_0, b_j, via=a_j
    PRODUCT sum_1, a_1, b_j, via=a_j
    CONSUME eor, sum_1, sum_1, sum_0, rng
.endm

.macro END_J offset=-4, has_next=0
    LOAD_J  c, \offset
    .if \has_next
    BEGIN_J (\offset + 4)
    .endif
    CONSUME eor, c_j, c_j, sum_1, rng
    STORE_SHARE c_j, rng, c_at, \offset
.endm

.macro LAST_OF_ODD offset
#if SHARES % 2
    LOAD_SHARE a_j, [a_at, #\offset]
    LOAD_SHARE b_j, [b_at, #\offset]
    LOAD_SHARE sum_0, [c_at, #\offset]
    PRODUCT sum_0, a_j, b_j
    STORE_SHARE sum_0, rng, c_at, \offset
#endif
.endm

FUNCTION masked_and_xor
#if SHARES == 1
    push    {r3-r7, lr}
    LAST_OF_ODD 0
    SEPARATE rng, sum_0, a_j, b_j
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
    .if .Lj < SHARES
    BEGIN_J (4 * .Lj)
    .endif
    /* Here they also keep two reads of the RNG apart. */
    DIAGONALS
    .rept   SHARES - .Lj
    AGAINST_TILE (4 * .Lj)
    END_J   (4 * .Lj), (.Lj + 1 != SHARES) & 1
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
    ubfx    b_j, a_j, #2, #LOOP_BITS
    BEGIN_J
    tbh     [pc, b_j, lsl #1]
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
    LAST_OF_ODD 0
    SEPARATE rng, b_1, c_1
    pop     {r3-r11, pc}
#endif
END masked_and_xor
