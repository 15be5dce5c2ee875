#include "board/registers.h"
#include "board/rng.h"

/* LOAD_RANDOM: `word` = one fresh uniform word, in the way that the RNG mode asks.
 *
 * In:       base = RNG_BASE; spare = any other register with public contents, which survive.
 * Clobbers: the flags, when polling.
 * Faults:   a generator that stays unready for RNG_POLL_LIMIT polls ends the command.
 */
.macro LOAD_RANDOM word, base, spare
#if defined(RNG_MODE_off)
    mov     \word, #0
#elif defined(RNG_MODE_fast)
    ldr     \word, [\base, #RNG_DR_OFFSET]
#else
    ldr     \word, [\base, #RNG_SR_OFFSET]
    cmp     \word, #RNG_SR_DRDY
    bne     .Lwait\@
    ldr     \word, [\base, #RNG_DR_OFFSET]
.Lloaded\@:

    /* Out of line, so that a ready word costs no taken branch. What follows the read is free:
     * the generator is already making the next word. */
    .subsection 1
.Lwait\@:
    push    {\spare}
    mov     \spare, #RNG_POLL_LIMIT
.Lpoll\@:
    subs    \spare, #1
    beq     rng_fault
    ldr     \word, [\base, #RNG_SR_OFFSET]
    cmp     \word, #RNG_SR_DRDY
    bne     .Lpoll\@
    ldr     \word, [\base, #RNG_DR_OFFSET]
    pop     {\spare}
    b       .Lloaded\@
    .subsection 0
#endif
.endm
