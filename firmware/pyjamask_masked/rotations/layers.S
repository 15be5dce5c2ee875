#include "masking/separation.inc"
#include "pyjamask.h"

/* Leakage:  a pass handles one share index at a time, and SEPARATE stands between them. No bit of
 *           a share is ever spread over a word.
 * Evidence: emulator only; unverified on silicon.
 */
rows    .req r0
key     .req r1
flip    .req r1     /* all ones for share 0, which takes the S-box's NOT */
t0      .req r2
t1      .req r3
x0      .req r4
x1      .req r5
x2      .req r6
x3      .req r7
t2      .req r12
limit   .req lr

#include "circulants.inc"

#define ROW (4 * SHARES)
#if ROWS == 4
#define IF_4_ROWS(...) __VA_ARGS__
#else
#define IF_4_ROWS(...)
#endif

.macro BEGIN_PASS name
FUNCTION \name
    push    {IF_HARDENED(r3,) r4-r7, lr}
    add     limit, rows, #ROW
.endm

.macro LOAD_ROWS
1:  ldr     x0, [rows]
    ldr     x1, [rows, #ROW]
    ldr     x2, [rows, #2 * ROW]
    IF_4_ROWS(ldr x3, [rows, #3 * ROW])
.endm

/* Its arguments are the registers that hold the rows by then, which is how rows are swapped. */
.macro END_PASS name, row0=x0, row1=x1, row2=x2, row3=x3
    IF_4_ROWS(str \row3, [rows, #3 * ROW])
    str     \row2, [rows, #2 * ROW]
    str     \row1, [rows, #ROW]
    str     \row0, [rows], #4
    SEPARATE limit, x0, x1, x2, x3, t0, t1, t2
#if SHARES > 1
    cmp     rows, limit
    bne     1b
#endif
    pop     {IF_HARDENED(r3,) r4-r7, pc}
END \name
.endm

.macro ADD_KEY name, before, after
    BEGIN_PASS \name
    LOAD_ROWS
    ldr     t1, [key, #ROW]
    ldr     t2, [key, #2 * ROW]
    ldr     t0, [key], #4
    \before
    eors    x0, t0
    eors    x1, t1
    eor     x2, x2, t2
    IF_4_ROWS(ldr t0, [key, #3 * ROW - 4])
    IF_4_ROWS(eors x3, t0)
    \after
    END_PASS \name
.endm

.macro SBOX_HEAD
#if ROWS == 3
    eors    x0, x1
    eors    x1, x2
#else
    eors    x0, x3
#endif
.endm

.macro INVERSE_SBOX_TAIL
#if ROWS == 3
    eors    x1, x2
    eors    x0, x1
#else
    eors    x0, x3
#endif
.endm

    ADD_KEY add_key
    ADD_KEY add_key_before_sbox, after=SBOX_HEAD
    ADD_KEY add_key_after_inverse_sbox, before=INVERSE_SBOX_TAIL

    BEGIN_PASS mix_rows
    mov     flip, #-1
    LOAD_ROWS
#if ROWS == 3
    eors    x2, x0
    eors    x0, x1
    eors    x2, flip
    movs    flip, #0
    MIX0    x1
    MIX1    x0
    MIX2    x2
    END_PASS mix_rows, x1, x0
#else
    eors    x2, x1
    eors    x1, x0
    eors    x3, flip
    movs    flip, #0
    MIX0    x0
    MIX1    x1
    MIX2    x3
    MIX3    x2
    END_PASS mix_rows, x0, x1, x3, x2
#endif

    BEGIN_PASS unmix_rows
    mov     flip, #-1
    LOAD_ROWS
    UNMIX0  x0
    UNMIX1  x1
    UNMIX2  x2
#if ROWS == 3
    eors    x2, flip
    movs    flip, #0
    eors    x1, x0
    eors    x2, x1
    END_PASS unmix_rows, x1, x0
#else
    UNMIX3  x3
    eors    x2, flip
    movs    flip, #0
    eors    x1, x0
    eors    x3, x1
    END_PASS unmix_rows, x0, x1, x3, x2
#endif

/* expand_key(round_keys, key). The schedule is linear, so each share runs it alone. */
round   .req r8

.macro STORE_ROUND_KEY
    str     x0, [rows]
    str     x1, [rows, #ROW]
    str     x2, [rows, #2 * ROW]
    IF_4_ROWS(str x3, [rows, #3 * ROW])
.endm

.macro EXPAND_SHARE with_constants
    ldr     x1, [key, #ROW]
    ldr     x2, [key, #2 * ROW]
    ldr     x3, [key, #3 * ROW]
    ldr     x0, [key], #4
    mov     round, #0
    STORE_ROUND_KEY
2:  add     rows, #ROWS * ROW
    /* Each row becomes the XOR of the other three. */
    eor     t0, x0, x1
    eor     t1, x2, x3
    eor     t2, x0, t1
    eor     x0, x1, t1
    ror     x1, t2, #8
    eor     t1, t0, x3
    eor     t2, t0, x2
    ror     x2, t1, #15
    ror     x3, t2, #18
    KEY_MIX x0
    .if \with_constants
    eor     x0, x0, round
    eor     x0, x0, #0x00000080
    eor     x1, x1, #0x00006a00
    eor     x2, x2, #0x003f0000
    eor     x3, x3, #0x24000000
    .endif
    STORE_ROUND_KEY
    add     round, #1
    cmp     round, #ROUNDS
    bne     2b
    movw    round, #ROUNDS * ROWS * ROW - 4
    sub     rows, rows, round
    SEPARATE limit, x0, x1, x2, x3, t0, t1, t2
.endm

FUNCTION expand_key
    push    {r3-r8, lr}
    add     limit, key, #ROW
    EXPAND_SHARE with_constants=1
#if SHARES > 1
1:  EXPAND_SHARE with_constants=0
    cmp     key, limit
    bne     1b
#endif
    pop     {r3-r8, pc}
END expand_key
