#include "masking/separation.inc"

/* masked_refresh(x): for each j > 0, XORs one fresh word into x[0] and x[j].
 *
 * Random:   SHARES - 1 words.
 * Leakage:  every value holds one share. It makes shares uniform again, but is not SNI.
 */
x       .req r0
x_0     .req r1
x_j     .req r2
random  .req r3
at      .req r4
rng     .req r12

FUNCTION masked_refresh
#if SHARES > 1
    push    {r3, r4}
    ldr     rng, =RNG_BASE
    add     at, x, #4 * (SHARES - 1)
    LOAD_SHARE x_0, [x]
1:  LOAD_SHARE x_j, [at]
    LOAD_MASK random, rng, at
    COMPUTE eor, x_0, x_0, random, rng
    CONSUME eor, x_j, x_j, random, rng
    STORE_SHARE x_j, rng, at
    subs    at, #4
    cmp     at, x
    bne     1b
    STORE_SHARE x_0, rng, x
    SEPARATE rng, x_0, x_j
    pop     {r3, r4}
#endif
    bx      lr
END masked_refresh
