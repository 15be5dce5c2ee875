#include "masking/separation.inc"

/* Linear operations on whole shared words, for modes and other glue. */

/* masked_add_bits(x, y, rotation, mask): x ^= (y rotated right) & mask. The last two are public. */
FUNCTION masked_add_bits
    push    {r3-r5, lr}
    add     lr, r0, #4 * SHARES
1:  ldr     r4, [r1], #4
    ldr     r5, [r0]
    rors    r4, r2
    ands    r4, r3
    eors    r5, r4
    str     r5, [r0], #4
    SEPARATE lr, r4, r5
    cmp     r0, lr
    bne     1b
    pop     {r3-r5, pc}
END masked_add_bits

/* masked_add_public(x, constant): a public constant enters one share only. */
FUNCTION masked_add_public
    push    {r3, lr}
    ldr     r2, [r0]
    eors    r1, r2
    str     r1, [r0]
    SEPARATE lr, r1, r2
    pop     {r3, pc}
END masked_add_public

/* masked_clear(x): every share becomes zero. */
FUNCTION masked_clear
    add     r2, r0, #4 * SHARES
    movs    r1, #0
1:  str     r1, [r0], #4
    cmp     r0, r2
    bne     1b
    bx      lr
END masked_clear
