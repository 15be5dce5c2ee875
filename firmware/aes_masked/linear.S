#include "masking/pass.inc"

/* The linear parts of AES, on the layout that aes.c describes. */

/* Rows 2 and 3 turn by two columns, and then rows 1 and 3 by one, either way. */
.macro TURN_ROWS moving, direction, wrapping, back
    .irp x, x0, x1, x2, x3
    SWAP_BITS \x, \x, 2, 0x00330033
    and     u, \x, #\moving
    and     v, \x, #\wrapping
    and     \x, \x, #0xf0f0f0f0
    orr     \x, \x, u, \direction #1
    orr     \x, \x, v, \back #3
    .endr
.endm

.macro SHIFT_ROWS
    TURN_ROWS 0x0e0e0e0e, lsr, 0x01010101, lsl
.endm

.macro UNSHIFT_ROWS
    TURN_ROWS 0x07070707, lsl, 0x08080808, lsr
.endm

/* Doubles each byte in the field. The words of the result are (d, a, b, c). */
.macro DOUBLE a, b, c, d
    lsr     u, \d, #16
    eor     \a, \a, u
    eor     \c, \c, u
    eor     \d, \d, u
    ror     \d, \d, #16
.endm

.macro ADD_TO_STATE a, b, c, d
    eor     x0, x0, \a
    eor     x1, x1, \b
    eor     x2, x2, \c
    eor     x3, x3, \d
.endm

/* With t[r] = x[r] + x[r + 1], row r gains t[r] + t[r + 2] + 2 t[r]. REV16 moves by two rows. */
.macro MIX_COLUMNS
    .irp k, 0, 1, 2, 3
    and     u, x\k, #0xf000f000
    eor     v, x\k, u
    eor     t\k, x\k, v, lsl #4
    eor     t\k, t\k, u, lsr #12
    rev16   u, t\k
    eor     x\k, x\k, t\k
    eor     x\k, x\k, u
    .endr
    DOUBLE  t0, t1, t2, t3
    ADD_TO_STATE t3, t0, t1, t2
.endm

/* Row r gains 4 (x[r] + x[r + 2]). That and then MixColumns is the inverse of MixColumns. */
.macro UNMIX_COLUMNS
    .irp k, 0, 1, 2, 3
    rev16   t\k, x\k
    eor     t\k, t\k, x\k
    .endr
    DOUBLE  t0, t1, t2, t3
    DOUBLE  t3, t0, t1, t2
    ADD_TO_STATE t2, t3, t0, t1
    MIX_COLUMNS
.endm

/* Rows 0 to 3 of column 3 go to bits 6, 2, 7 and 3 of each half. */
.macro TAKE_LAST_COLUMN
    .irp x, x0, x1, x2, x3
    and     \x, \x, #0x88888888
    orr     \x, \x, \x, lsr #9
    .endr
.endm

/* Those bits enter column 0, a row higher. Then each column gains all those before it. */
.macro NEXT_ROUND_KEY
    LOAD_ROWS t, other
    .irp k, 0, 1, 2, 3
    and     u, t\k, #0x00880088
    eor     x\k, x\k, u, lsl #1
    and     u, t\k, #0x00040004
    eor     x\k, x\k, u, lsl #10
    and     u, t\k, #0x00400040
    eor     x\k, x\k, u, lsr #6
    and     u, x\k, #0x77777777
    eor     x\k, x\k, u, lsl #1
    and     u, x\k, #0x33333333
    eor     x\k, x\k, u, lsl #2
    .endr
.endm

    PASS shift_rows, SHIFT_ROWS
    PASS unshift_rows, UNSHIFT_ROWS
    PASS shift_and_mix, SHIFT_ROWS, MIX_COLUMNS
    PASS unmix_and_unshift, UNMIX_COLUMNS, UNSHIFT_ROWS
    PASS take_last_column, TAKE_LAST_COLUMN
    PASS next_round_key, NEXT_ROUND_KEY
