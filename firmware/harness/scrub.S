#include "board/assembly.inc"

#define SCRUBBED_STACK_BYTES 256

/* call_scrubbed(function): calls `function` with nothing left of the code that ran before.
 *
 * Sharing handles inputs in the clear. What it leaves in a register, a latch, a bus or the stack
 * would meet the cipher's first values and show as a leak that is not the cipher's.
 */
FUNCTION call_scrubbed
    push    {r3-r11, lr}
    mov     lr, r0
    .irp register, r0, r1, r2, r3, r4, r5, r6, r7, r8, r9, r10, r11, r12
    mov     \register, #0
    .endr
    .rept SCRUBBED_STACK_BYTES / 32
    push    {r0-r7}             /* the stack, the store bus and latch B */
    .endr
    pop     {r0}                /* the load bus */
    add     sp, #SCRUBBED_STACK_BYTES - 4
    eors    r0, r1              /* both latches, the ALU result and the flags */
    blx     lr
    pop     {r3-r11, pc}
END call_scrubbed
