#include "board/assembly.inc"
#include "board/rng.inc"

/* masked_refresh(x): for each j > 0, XORs one fresh word into x[0] and x[j].
 *
 * Random:   SHARES - 1 words.
 * Leakage:  every value holds one share. Transitions join shares.
 */
FUNCTION masked_refresh
#if SHARES > 1
    push    {r4, lr}
    ldr     r12, =RNG_BASE
    ldr     r1, [r0]
    mov     r4, #4 * (SHARES - 1)
1:  LOAD_RANDOM r2, r3, r12
    ldr     r3, [r0, r4]
    eors    r1, r2
    eors    r3, r2
    str     r3, [r0, r4]
    subs    r4, #4
    bne     1b
    str     r1, [r0]
    pop     {r4, pc}
#else
    bx      lr
#endif
END masked_refresh
