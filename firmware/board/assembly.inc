/* What every assembly file starts with. */
    .syntax unified
    .thumb

.macro FUNCTION name
    .section .text.\name, "ax", %progbits
    .balign 4
    .global \name
    .type \name, %function
\name:
.endm

.macro END name
    .ltorg
    .size \name, . - \name
.endm
