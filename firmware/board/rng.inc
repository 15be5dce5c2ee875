#include "board/registers.h"
#include "board/rng.h"

/* LOAD_RANDOM: `word` = one fresh uniform word, in the way that the RNG mode asks.
 *
 * In:       base = RNG_BASE.
 * Clobbers: `status` and the flags, when polling.
 * Faults:   a generator that stays unready for RNG_POLL_LIMIT polls ends the command.
 */
.macro LOAD_RANDOM word, status, base
#if defined(RNG_MODE_off)
    mov     \word, #0
#elif defined(RNG_MODE_fast)
    ldr     \word, [\base, #RNG_DR_OFFSET]
#else
    ldr     \status, [\base, #RNG_SR_OFFSET]
    cmp     \status, #RNG_SR_DRDY
    bne     .Lwait\@
.Lready\@:
    ldr     \word, [\base, #RNG_DR_OFFSET]

    /* Out of line, so that a ready word costs no taken branch. */
    .subsection 1
.Lwait\@:
    mov     \word, #RNG_POLL_LIMIT
.Lpoll\@:
    ldr     \status, [\base, #RNG_SR_OFFSET]
    cmp     \status, #RNG_SR_DRDY
    beq     .Lready\@
    subs    \word, #1
    bne     .Lpoll\@
    b       rng_fault
    .subsection 0
#endif
.endm
