#include "board/assembly.inc"
#include "board/rng.inc"

/* rng_status_after(cycles): reads a word, and returns the status exactly so many cycles later.
 * A polling loop is too slow to time a generator that takes eight. */
FUNCTION rng_status_after
    ldr     r1, =RNG_BASE
    ldr     r2, =1f + 2 * RNG_SHORTEST_PERIOD + 1
    sub     r2, r2, r0, lsl #1
    ldr     r0, [r1, #RNG_DR_OFFSET]
    bx      r2                          /* 3 cycles, and the load below takes 2 */
    .rept RNG_LONGEST_PERIOD - RNG_SHORTEST_PERIOD
    movs    r0, #0
    .endr
1:  ldr     r0, [r1, #RNG_SR_OFFSET]
    bx      lr
END rng_status_after
