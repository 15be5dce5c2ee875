#include "board/assembly.inc"

/* circulant_product(column, row): the product of a circulant matrix, given by its first column,
 * and one share of a row. Bit by bit, as in section 5.1 of the Pyjamask paper: three
 * instructions for each of the 32 bits.
 *
 * Leakage:  each bit of the share becomes a word of weight 0 or the column's, which a single
 *           trace can read.
 */
FUNCTION circulant_product
    mov     r2, r0
    movs    r0, #0
    .rept 32
    and     r3, r2, r1, asr #31
    eor     r0, r3, r0, ror #31     /* turning the sum left stands for turning the column right */
    lsls    r1, #1
    .endr
    ror     r0, r0, #31
    bx      lr
END circulant_product
