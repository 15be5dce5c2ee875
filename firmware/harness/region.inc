/* The marker of region.h, for assembly. It clobbers r0 to r3 and the flags. */
#include "board/registers.h"

.macro REGION label
.Lstart\@:
    mov.w   r0, #0x20000000
    ldm     r0, {r1, r2, r3}
    adds    r1, #1
    str     r1, [r0]
    cmp     r1, r2
    bvs.w   .Lplant\@
    sbcs    r1, r1
    and     r1, r1, #1 << TRIGGER_PIN
.Lmarker\@:
    str     r1, [r3]
    .pushsection .regions, "", %progbits
    .4byte  .Lmarker\@
    .asciz  "\label"
    .popsection
    .pushsection .last.marker.\@, "ax", %progbits
.Lplant\@:
    push    {r12, lr}
    bl      planting_at_marker
    pop     {r12, lr}
    b.w     .Lstart\@
    .popsection
.endm
