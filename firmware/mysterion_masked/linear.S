#include "masking/pass.inc"

/* From a word for each sub-block, with a byte for each row, and back. */
.macro SLICE
    TRADE   1, x2, x0, x3, x1
    TRADE   3, x2, x0, x3, x1
    TRADE   0, x1, x0, x3, x2
    TRADE   2, x1, x0, x3, x2
    TRADE   4, x1, x0, x3, x2
    SWAP_WORDS x1, x2
.endm

.macro UNSLICE
    SWAP_WORDS x1, x2
    TRADE   4, x1, x0, x3, x2
    TRADE   2, x1, x0, x3, x2
    TRADE   0, x1, x0, x3, x2
    TRADE   3, x2, x0, x3, x1
    TRADE   1, x2, x0, x3, x1
.endm

    PASS_WITH t0, slice, SLICE
    PASS_WITH t0, unslice, UNSLICE

/* The constant arrives in u, and goes to share 0 alone. */
.macro ADD_KEY
    ldr     t0, [other, #3 * ROW]
    ldr     v, [other, #2 * ROW]
    eors    x0, u
    eor     x3, x3, t0
    eor     x2, x2, v
    ldr     t0, [other, #ROW]
    ldr     v, [other], #4
    eor     x1, x1, t0
    eor     x0, x0, v
    movs    u, #0
.endm

    PASS_WITH t0, add_key, ADD_KEY

/* The L-box continues its 8 columns by a recurrence whose polynomial, over GF(16), is
 * C = 1 + 8z + 3z^2 + fz^3 + 5z^4 + fz^5 + 3z^6 + 8z^7 + z^8. That is a product with C in one
 * direction and with 1/C in the other, both cut to 8 columns. Here z is a shift by a nibble, which
 * does the cutting and costs nothing; so no mask is needed. */

/* (a, b, c, d) += (p, q, r, s) times each of the powers of z. */
.macro ADD_SHIFTS a, b, c, d, p, q, r, s, shift, powers:vararg
    .irp power, \powers
    .ifnb \power
    eor     \a, \a, \p, \shift #4 * \power
    eor     \b, \b, \q, \shift #4 * \power
    eor     \c, \c, \r, \shift #4 * \power
    eor     \d, \d, \s, \shift #4 * \power
    .endif
    .endr
.endm

/* A product with the field's generator g is one XOR, and leaves the rows in (b, c, d, a). */
.macro TIMES_G times, a, b, c, d
    eor     \d, \d, \a
    .if \times > 1
    TIMES_G (\times - 1), \b, \c, \d, \a
    .endif
.endm

/* (a, b, c, d) = (p, q, r, s) times a polynomial, by Horner's rule in g: f, 5, 3 and 8 are g^12,
 * g^8, g^4 and g^3. The last arguments list the powers of z that have those coefficients. */
.macro MULTIPLY a, b, c, d, p, q, r, s, shift, first_f, second_f, with_5, with_3, with_8
    \shift  \a, \p, #4 * \first_f
    \shift  \b, \q, #4 * \first_f
    \shift  \c, \r, #4 * \first_f
    \shift  \d, \s, #4 * \first_f
    ADD_SHIFTS \a, \b, \c, \d, \p, \q, \r, \s, \shift, \second_f
    TIMES_G 4, \a, \b, \c, \d
    ADD_SHIFTS \a, \b, \c, \d, \p, \q, \r, \s, \shift, \with_5
    TIMES_G 4, \a, \b, \c, \d
    ADD_SHIFTS \a, \b, \c, \d, \p, \q, \r, \s, \shift, \with_3
    TIMES_G 1, \a, \b, \c, \d
    ADD_SHIFTS \b, \c, \d, \a, \p, \q, \r, \s, \shift, \with_8
    TIMES_G 3, \b, \c, \d, \a
    ADD_SHIFTS \a, \b, \c, \d, \p, \q, \r, \s, lsl, 0
.endm

/* C is a palindrome, so the inverse is the same with the directions swapped. */
.macro LBOX forth=lsl, back=lsr
    MULTIPLY t0, t1, u, v, x0, x1, x2, x3, \forth, 3, 5, "4", "2, 6", "1, 7"
    MULTIPLY x0, x1, x2, x3, t0, t1, u, v, \back, 2, 7, "3, 6", "", "1, 4, 5"
.endm

/* Columns 4 to 7 move by two sub-blocks; columns 2, 3, 6 and 7 by `count` more. */
.macro SHIFT_COLUMNS count=1
    movw    t0, #0x3333
    .irp x, x0, x1, x2, x3
    SWAP_BITS \x, \x, 2, t0
    ROTATE_NIBBLES \x, \count, 0x00ff00ff
    .endr
.endm

.macro UNMIX
    SHIFT_COLUMNS 3
    LBOX    lsr, lsl
.endm

    PASS_WITH "t0, t1", mix, LBOX, SHIFT_COLUMNS
    PASS_WITH "t0, t1", unmix, UNMIX
