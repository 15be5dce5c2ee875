#include "masking/separation.inc"

/* masked_refresh_sni(x): for each i < j, XORs one fresh word into x[i] and x[j]. A tile of four
 * shares stays in registers while j runs over the rest.
 *
 * Random:   SHARES * (SHARES - 1) / 2 words.
 * Cycles:   with the fast RNG, under 5 for a pair of shares; under HARDENED, 8.
 * Leakage:  each share takes its words in the order of the ISW product with (1, 0, ..., 0), so
 *           the values are those of that SNI refresh.
 * Evidence: emulator only; unverified on silicon.
 */
tile    .req r0
at      .req r1
limit   .req r2
rng     .req r12
/* In the order of the pop, a mask that has been cleared lies between any two shares. */
x_j     .req r3
mask_3  .req r4
x_0     .req r5
mask_0  .req r6
x_1     .req r7
mask_1  .req r8
x_2     .req r9
mask_2  .req r10
x_3     .req r11

#define TILE      4
#define LAST_TILE ((SHARES - 1) % TILE + 1)

.macro ADD_MASK i, j
    COMPUTE eor, x_\i, x_\i, mask_\i, rng
    CONSUME eor, x_\j, x_\j, mask_\i, rng
.endm

/* Share j against the first `count` of the tile. Loads in a row cost a cycle each. */
.macro AGAINST_TILE j, count
    .irp i, 0, 1, 2, 3
    .if \i < \count
    LOAD_MASK mask_\i, rng, tile
    .endif
    .endr
    .irp i, 0, 1, 2, 3
    .if \i < \count
    ADD_MASK \i, \j
    .endif
    .endr
.endm

.macro LOAD_TILE size
    .irp j, 0, 1, 2, 3
    .if \j < \size
    LOAD_SHARE x_\j, [tile, #4 * \j]
    AGAINST_TILE \j, \j
    .endif
    .endr
.endm

.macro STORE_TILE size
    .irp j, 0, 1, 2, 3
    .if \j < \size
    STORE_SHARE x_\j, rng, tile, 4 * \j
    .endif
    .endr
.endm

FUNCTION masked_refresh_sni
#if SHARES == 1
    bx      lr
#else
#if SHARES > TILE
#define SAVED r3-r11
#elif SHARES > 2
#define SAVED r3, r5-r11
#else
#define SAVED r3, r5-r7
#endif
    push    {SAVED, lr}
    ldr     rng, =RNG_BASE
#if SHARES > TILE
    add     limit, tile, #4 * SHARES
1:  add     at, tile, #4 * TILE
    LOAD_TILE TILE
2:  LOAD_SHARE x_j, [at], #4
    AGAINST_TILE j, TILE
    STORE_SHARE x_j, rng, at, -4
    cmp     at, limit
    bne     2b
    STORE_TILE TILE
    adds    tile, #4 * TILE
    subs    at, tile
    cmp     at, #4 * TILE
    bhi     1b
#endif
    LOAD_TILE LAST_TILE
    STORE_TILE LAST_TILE
    /* The pop overwrites the shares, and the load bus, with the caller's public values. */
    pop     {SAVED, pc}
#endif
END masked_refresh_sni
