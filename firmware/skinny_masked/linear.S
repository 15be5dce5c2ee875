#include "parameters.h"

#include "masking/pass.inc"

/* From the cells in reading order to the slices of skinny.c, and back. */
#if BLOCK_BITS == 64
.macro SLICE
    TRADE   3, x0, x1
    TRADE   1, x0, x1
    TRADE   4, x0, x1
    SWAP_WORDS x0, x1
    TRADE   2, x0, x1
    TRADE   0, x0, x1
.endm

.macro UNSLICE
    TRADE   0, x0, x1
    TRADE   2, x0, x1
    SWAP_WORDS x0, x1
    TRADE   4, x0, x1
    TRADE   1, x0, x1
    TRADE   3, x0, x1
.endm
#else
.macro SLICE
    TRADE   3, x0, x2, x1, x3
    TRADE   0, x0, x2, x1, x3
    TRADE   2, x0, x1, x2, x3
    TRADE   4, x0, x1, x2, x3
    TRADE   1, x0, x1, x2, x3
.endm

.macro UNSLICE
    TRADE   1, x0, x1, x2, x3
    TRADE   4, x0, x1, x2, x3
    TRADE   2, x0, x1, x2, x3
    TRADE   0, x0, x2, x1, x3
    TRADE   3, x0, x2, x1, x3
.endm
#endif

    PASS_WITH t0, slice, SLICE
    PASS_WITH t0, unslice, UNSLICE

/* A word of a round key has the rows 0 and 1 of two words of the state. */
.macro ADD_KEY_WORD key, first, second
    uxtb16  t0, \key
    eor     \first, \first, t0
    uxtb16  t0, \key, ror #8
    eor     \second, \second, t0
.endm

.macro ADD_CONSTANT_SLICE bit, x, half=0
    and     t0, v, u, lsl #3 - \bit
    eor     \x, \x, t0, lsl #16 * \half
.endm

/* The constants arrive in u, and go to share 0 alone. */
.macro ADD_KEY
    cbz     u, 2f
    movw    v, #0x888
    ADD_CONSTANT_SLICE 0, x0
#if BLOCK_BITS == 64
    ADD_CONSTANT_SLICE 1, x1
    ADD_CONSTANT_SLICE 2, x0, half=1
    ADD_CONSTANT_SLICE 3, x1, half=1
#else
    ADD_CONSTANT_SLICE 1, x2
    ADD_CONSTANT_SLICE 2, x1
    ADD_CONSTANT_SLICE 3, x3
#endif
2:  IF_FOUR_ROWS(ldr u, [other, #ROW])
    ldr     v, [other], #4
    IF_FOUR_ROWS(ADD_KEY_WORD u, x2, x3)
    ADD_KEY_WORD v, x0, x1
    movs    u, #0
.endm

    PASS_WITH t0, add_key, ADD_KEY

/* Rows 2 and 3 rotate by two cells; rows 1 and 3 by `count` more. */
.macro SHIFT_ROWS x, count
    SWAP_BITS \x, \x, 2, 0x33003300
    ROTATE_NIBBLES \x, \count, 0xf0f0f0f0
.endm

.macro ADD_ROW x, target, source
    and     u, \x, #0x000f000f << (4 * \source)
    eor     \x, \x, u, ror #(4 * (\source - \target)) & 31
.endm

.macro MIX
    .irp x, x0, x1 IF_FOUR_ROWS(, x2, x3)
    SHIFT_ROWS \x, 1
    ADD_ROW \x, 1, 2
    ADD_ROW \x, 2, 0
    ADD_ROW \x, 3, 2
    and     u, \x, #0xf000f000      /* each row moves down by one */
    eors    \x, u
    lsls    \x, #4
    orr     \x, \x, u, lsr #12
    .endr
.endm

.macro UNMIX
    .irp x, x0, x1 IF_FOUR_ROWS(, x2, x3)
    and     u, \x, #0x000f000f      /* each row moves up by one */
    eors    \x, u
    lsrs    \x, #4
    orr     \x, \x, u, lsl #12
    ADD_ROW \x, 3, 2
    ADD_ROW \x, 2, 0
    ADD_ROW \x, 1, 2
    SHIFT_ROWS \x, 3
    .endr
.endm

    PASS_WITH t0, mix, MIX
    PASS_WITH t0, unmix, UNMIX
