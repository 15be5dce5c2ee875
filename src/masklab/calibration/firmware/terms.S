/* void exercise_terms(uint32_t words[12], uint32_t scratch[4]);
 *
 * Each experiment moves random words through as few parts of the core as an instruction allows. The
 * core holds only zeros before it, and is idle after it for as long as a term can show. Experiments
 * that share a part differ in another, so a fit can tell all weights apart.
 */
.syntax unified
.thumb

words   .req r0
scratch .req r1
x       .req r2
y       .req r3
zero    .req r4
spare   .req r5
table   .req r6

.macro IDLE
    .rept 4
    nop
    .endr
.endm

/* Clears both operands, the results, the buses and the spare register. */
.macro CLEAR
    IDLE
    eor     spare, zero, zero
    IDLE
    str     zero, [scratch, #12]
    ldr.w   spare, [scratch, #12]
    IDLE
.endm

.macro EXPERIMENTS offset
    /* Loads: of a word, of the same word again, of a byte beside it, and from flash. */
    ldr.w   x, [words, #\offset]
    IDLE
    ldr.w   x, [words, #\offset]
    IDLE
    ldr.w   y, [words, #\offset + 4]
    IDLE
    ldrb.w  spare, [words, #\offset + 5]
    IDLE
    ldr.w   spare, [table]
    IDLE
    ldrh.w  spare, [words, #\offset + 10]
    ldr.w   spare, [words, #\offset]
    CLEAR

    /* One operand alone: the first, the second, and the second on both sides of the shifter. */
    tst     x, #0
    IDLE
    tst     y, #0
    CLEAR
    tst.w   zero, x
    IDLE
    tst     zero, #0xff
    IDLE
    tst     zero, y, lsl #24
    CLEAR

    /* A result that goes to no register, the same again, and one that passes no ALU. */
    teq     x, y
    IDLE
    teq     x, y
    IDLE
    eor     spare, x, y
    IDLE
    rbit    spare, x
    IDLE

    /* 16-bit instructions that read their destination. */
    movs    spare, #0
    IDLE
    mov.w   spare, y
    IDLE
    ldr.n   spare, [scratch, #12]
    CLEAR

    /* Stores: over zero, over the same word, over another, and of a byte. */
    str     x, [scratch]
    IDLE
    str     x, [scratch]
    IDLE
    ldr.w   spare, [scratch, #12]
    str     y, [scratch]
    IDLE
    strb    x, [scratch, #1]
    IDLE
    strb    y, [scratch, #6]
    str     zero, [scratch]
    str     zero, [scratch, #4]
    CLEAR

    /* An address, from a table that is all zeros. */
    and     spare, x, #0xfc
    IDLE
    ldr     spare, [table, spare]
    CLEAR
.endm

.global exercise_terms
.type exercise_terms, %function
exercise_terms:
    push    {r4-r6, lr}
    movs    zero, #0
    ldr     table, =zeros
    .irp offset, 0, 12, 24, 36
    EXPERIMENTS \offset
    .endr
    pop     {r4-r6, pc}

.section .rodata
.balign 256
zeros:
    .space 256
