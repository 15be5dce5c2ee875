#include "masking/separation.inc"
#include "parameters.h"

/* The linear routines of chunk.h.
 *
 * Leakage:  each takes one share index at a time, and SEPARATE stands between them.
 * Evidence: emulator only; unverified on silicon.
 */
z       .req r0
x       .req r1
y       .req r2
u       .req r3
v       .req r4
w       .req r5
t       .req r12
limit   .req lr

#define WORD  (4 * SHARES)
#define CHUNK (CHUNK_WORDS * WORD)
#define LAST  (CHUNK - WORD)

.macro FOR_EACH_SHARE name
FUNCTION \name
    push    {r3-r5, lr}
    add     limit, z, #WORD
1:
.endm

/* `sources` are the pointers beside z, and `registers` all that held a share. */
.macro NEXT_SHARE name, sources, registers:vararg
    SEPARATE limit, \registers
#if SHARES > 1
    .irp pointer, z, \sources
    adds    \pointer, #4
    .endr
    cmp     z, limit
    bne     1b
#endif
    pop     {r3-r5, pc}
END \name
.endm

/* Runs a macro on each word's offset, from `first` on. */
.macro EACH_WORD step, first=0
    .set    .Lword, \first
    .rept   CHUNK_WORDS - \first
    \step   (.Lword*WORD)
    .set    .Lword, .Lword + 1
    .endr
.endm

.macro COPY at
    ldr     u, [x, #\at]
    str     u, [z, #\at]
.endm

.macro XOR at
    ldr     u, [x, #\at]
    ldr     v, [y, #\at]
    eors    u, v
    str     u, [z, #\at]
.endm

/* From the top down, so that z may be x. */
.macro MOVE_UP at
    ldr     u, [x, #LAST - \at]
    str     u, [z, #CHUNK - \at]
.endm

/* Lane l of `to` is lane l ^ distance of `from`. */
.macro SWAP_LANES to, from, distance, lower
    and     t, \from, #\lower
    eor     \to, \from, t
    lsrs    \to, #\distance
    orr     \to, \to, t, lsl #\distance
.endm

.macro SPREAD at
    ldr     w, [x, #\at]
    SWAP_LANES u, w, 1, 0x55555555
    SWAP_LANES v, w, 2, 0x33333333
    SWAP_LANES w, u, 2, 0x33333333
    eors    u, w
    eor     t, u, v
    eors    v, w
    str     t, [z, #\at]
    str     u, [z, #CHUNK + \at]
    str     v, [z, #2 * CHUNK + \at]
    str     w, [z, #3 * CHUNK + \at]
.endm

/* Adds to `u` this word's part of lane `from`, rotated left and moved to lane `to`. */
.macro GATHER from, to, rotation
    .set    .Lsource, (.Lword - \rotation) & (CHUNK_WORDS - 1)
    .set    .Lplaces, (.Lsource + \rotation - .Lword) / CHUNK_WORDS
    ldr     t, [x, #.Lsource * WORD]
    and     t, t, #0x11111111 << \from
    eor     u, u, t, ror #(\from - \to - 4 * .Lplaces) & 31
.endm

/* Each lane of `u` becomes the XOR of the other three. */
.macro XOR_OTHERS at
    eor     t, u, u, lsr #1
    eor     t, t, t, lsr #2
    and     t, t, #0x11111111
    rsb     t, t, t, lsl #4
    eor     u, u, t
    str     u, [z, #\at]
.endm

#if LANE_BITS == 16
#define ROTATION(for_16, for_32, for_64) for_16
#elif LANE_BITS == 32
#define ROTATION(for_16, for_32, for_64) for_32
#else
#define ROTATION(for_16, for_32, for_64) for_64
#endif

/* T0 to T3 of the paper's table 1. Each goes to the lane of the output that leaves it out. */
.macro MIX_MU at
    movs    u, #0
    GATHER  3, 1, ROTATION(1, 5, 7)
    GATHER  2, 2, ROTATION(4, 11, 19)
    GATHER  1, 3, ROTATION(9, 17, 31)
    GATHER  0, 0, ROTATION(11, 23, 53)
    XOR_OTHERS \at
.endm

.macro MIX_NU at
    movs    u, #0
    GATHER  1, 3, ROTATION(2, 3, 11)
    GATHER  0, 0, ROTATION(5, 10, 23)
    GATHER  3, 1, ROTATION(7, 19, 37)
    GATHER  2, 2, ROTATION(13, 29, 59)
    XOR_OTHERS \at
.endm

FUNCTION chunk_clear
    add     y, z, #CHUNK
    movs    x, #0
1:  .rept   CHUNK_WORDS
    str     x, [z], #4
    .endr
    cmp     z, y
    bne     1b
    bx      lr
END chunk_clear

FOR_EACH_SHARE chunk_copy
    EACH_WORD COPY
NEXT_SHARE chunk_copy, x, u, t

FOR_EACH_SHARE chunk_xor
    EACH_WORD XOR
NEXT_SHARE chunk_xor, "x, y", u, v

FOR_EACH_SHARE chunk_double
    ldr     v, [x, #LAST]
    EACH_WORD MOVE_UP, 1
    lsls    v, #4
    str     v, [z]
NEXT_SHARE chunk_double, x, u, v

FOR_EACH_SHARE chunk_spread
    EACH_WORD SPREAD
NEXT_SHARE chunk_spread, x, u, v, w, t

FOR_EACH_SHARE chunk_mix_mu
    EACH_WORD MIX_MU
NEXT_SHARE chunk_mix_mu, x, u, t

FOR_EACH_SHARE chunk_mix_nu
    EACH_WORD MIX_NU
NEXT_SHARE chunk_mix_nu, x, u, t

FOR_EACH_SHARE word_shift_up
    ldr     u, [x]
    lsls    u, y
    str     u, [z]
NEXT_SHARE word_shift_up, x, u, t
