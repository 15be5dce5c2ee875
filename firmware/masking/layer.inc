/* What the S-box layers of src/masklab/circuits/layer.py are written in. Share count, gadget and
 * RNG mode enter here alone.
 *
 * A layer alternates between a pass, which does XORs and NOTs on one share index after another,
 * and the ANDs whose operands that pass has laid out.
 *
 * Leakage:  a pass touches one share index at a time, and SEPARATE stands between them.
 * Evidence: emulator only; unverified on silicon.
 */
#include "harness/region.inc"
#include "masking/separation.inc"

/* The generator has r0 to r3 and r6 to r10. */
rows    .req r4
scratch .req r5
flip    .req r11    /* a NOT: ones for share 0, and zero for the rest */
far     .req r12
limit   .req lr

#define ROW (4 * SHARES)

/* All layers of a build have one scratch area, as large as the largest asks. */
.macro BEGIN_LAYER name, words
    .comm   layer_scratch, \words * ROW, 4
FUNCTION \name
    push    {r3-r11, lr}
    mov     rows, r0
    movw    scratch, #:lower16:layer_scratch
    movt    scratch, #:upper16:layer_scratch
.endm

.macro END_LAYER name
    pop     {r3-r11, pc}
END \name
.endm

/* Loads or stores this share of a word, or of a part of it. An offset has only 12 bits. */
.macro SLOT operation, register, base, word, byte=0
    .set    .Loffset, \word * ROW + \byte
    .if .Loffset < 4096
    \operation \register, [\base, #.Loffset]
    .else
    add     far, \base, #.Loffset & ~4095
    \operation \register, [far, #.Loffset & 4095]
    .endif
.endm

/* `ones` is for a pass that has a NOT. */
.macro BEGIN_PASS ones=0
    .set    .Lflips, \ones
    .if .Lflips
    mov     flip, #\ones
    .endif
#if SHARES > 1
    add     limit, scratch, #ROW
1:
#endif
.endm

.macro END_PASS uses_rows, registers:vararg
    SEPARATE scratch, \registers
#if SHARES > 1
    adds    scratch, #4
    .if \uses_rows
    adds    rows, #4
    .endif
    .if .Lflips
    mov     flip, #0
    .endif
    cmp     scratch, limit
    bne     1b
    sub     scratch, #ROW
    .if \uses_rows
    sub     rows, #ROW
    .endif
#endif
.endm

.macro POINT_AT register, word
    add     \register, scratch, #(\word) * ROW & 4095
    .if (\word) * ROW >= 4096
    add     \register, #(\word) * ROW & ~4095
    .endif
.endm

/* That word of the scratch area, which the pass has cleared, becomes the AND of the next two. */
.macro MULTIPLY word, refresh=0
    REGION  "..and#"
#if SHARES == 1
    ldr     r1, [scratch, #4 * \word + 4]
    ldr     r2, [scratch, #4 * \word + 8]
    and     r0, r1, r2
    str     r0, [scratch, #4 * \word]
#else
    .if \refresh
    POINT_AT r0, \word + 1
    bl      masked_refresh_sni
    .endif
    POINT_AT r0, \word
#ifdef AND_FOR_EACH_CHOICE_OF_ROWS
    bl      and_xor_012
#else
    add     r1, r0, #ROW
    add     r2, r0, #2 * ROW
    bl      masked_and_xor
#endif
#endif
.endm
