#include "parameters.h"

#include "masking/pass.inc"

/* The schedule is linear, so each share of each array runs it alone.
 *
 * An array's upper and lower two rows take turns as the round key. Each half is held as a round
 * key is, with a byte for each slice: in one word, or in two with the even and the odd slices. */

#define ROUND_KEY_BYTES (BLOCK_WORDS / 2 * ROW)

.macro MOVE_CELLS x, mask, shift:vararg
    and     v, \x, #0x01010101 * \mask
    orr     u, u, v, \shift
.endm

/* Cell i, which is bit i ^ 3 of a byte, takes cell (1, 7, 0, 5, 2, 6, 4, 3)[i]. */
.macro PERMUTE x
    and     u, \x, #0x24242424
    lsls    u, #1
    MOVE_CELLS \x, 0x01, lsl #4
    MOVE_CELLS \x, 0x02, lsl #6
    MOVE_CELLS \x, 0x40, lsr #6
    and     v, \x, #0x98989898
    orr     \x, u, v, lsr #2
.endm

/* An LFSR moves each slice to the next or the one before. With two words, one of them steps like
 * this and the other stays as it is, and they change places. */
.macro STEP_LFSR array, result, x
    .if \array == 2
    ubfx    v, \x, #16, #8
    eor     \result, v, \x, ror #24
    .else
    and     v, \x, #0xff000000
    eor     \result, v, \x, ror #8
    .endif
.endm

.macro UPDATE array, even, odd
    PERMUTE \even
    IF_FOUR_ROWS(PERMUTE \odd)
    .if \array > 1 && BLOCK_BITS == 64
    STEP_LFSR \array, \even, \even
    .elseif \array == 2
    mov     u, \even
    STEP_LFSR 2, \even, \odd
    mov     \odd, u
    .elseif \array == 3
    mov     u, \odd
    STEP_LFSR 3, \odd, \even
    mov     \even, u
    .endif
.endm

.macro ADD_TO_ROUND_KEY array, even, odd
    .if \array == 1
    IF_FOUR_ROWS(str \odd, [other, #ROW])
    str     \even, [other]
    .else
    IF_FOUR_ROWS(ldr v, [other, #ROW])
    ldr     u, [other]
    IF_FOUR_ROWS(eor v, v, \odd)
    eors    u, \even
    IF_FOUR_ROWS(str v, [other, #ROW])
    str     u, [other]
    .endif
    add     other, #ROUND_KEY_BYTES
.endm

.macro EXPAND array
    TRADE   3, x0, x1 IF_FOUR_ROWS(, x2, x3)
    mov     t0, #ROUNDS / 2
2:  ADD_TO_ROUND_KEY \array, x0, x2
    UPDATE  \array, x1, x3
    ADD_TO_ROUND_KEY \array, x1, x3
    UPDATE  \array, x0, x2
    subs    t0, #1
    bne     2b
    movw    u, #ROUNDS * ROUND_KEY_BYTES - 4
    subs    other, u
.endm

    .irp array, 1, 2, 3
.macro EXPAND_\array
    EXPAND  \array
.endm
    .endr

    PASS_WITH t0, expand_array1, EXPAND_1
    PASS_WITH t0, expand_array2, EXPAND_2
    PASS_WITH t0, expand_array3, EXPAND_3
