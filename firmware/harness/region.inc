/* The marker of region.h, for assembly. It clobbers r0 to r3 and the flags. */
#include "board/registers.h"

.macro REGION label
    movw    r0, #:lower16:region
    movt    r0, #:upper16:region
    ldm     r0, {r1, r2, r3}
    adds    r1, #1
    str     r1, [r0]
    cmp     r1, r2
    sbcs    r1, r1
    and     r1, r1, #1 << TRIGGER_PIN
.Lmarker\@:
    str     r1, [r3]
    .pushsection .regions, "", %progbits
    .4byte  .Lmarker\@
    .asciz  "\label"
    .popsection
.endm
