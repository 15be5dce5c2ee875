#include "masking/pass.inc"

/* The routines of slices.h. Each step exchanges two bits of the index of all 128 bits, so the same
 * steps in reverse order undo the slicing. */

.macro ACROSS_WORDS
    SWAP_BITS x1, x0, 1, 0x55555555
    SWAP_BITS x3, x2, 1, 0x55555555
    SWAP_BITS x2, x0, 2, 0x33333333
    SWAP_BITS x3, x1, 2, 0x33333333
.endm

.macro MIDDLE_NIBBLES
    .irp x, x0, x1, x2, x3
    SWAP_BITS \x, \x, 4, 0x00f000f0
    .endr
.endm

.macro MIDDLE_BYTES
    .irp x, x0, x1, x2, x3
    SWAP_BITS \x, \x, 8, 0x0000ff00
    .endr
.endm

.macro ADD_OTHER
    LOAD_ROWS t, other
    .irp k, 0, 1, 2, 3
    eor     x\k, x\k, t\k
    .endr
.endm

    PASS masked_slice_bytes, ACROSS_WORDS, MIDDLE_NIBBLES, MIDDLE_BYTES
    PASS masked_unslice_bytes, MIDDLE_BYTES, MIDDLE_NIBBLES, ACROSS_WORDS
    PASS masked_add_rows, ADD_OTHER
