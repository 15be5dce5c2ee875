/* How share j meets a tile so that no two shares meet, in 31 cycles. See masking/tile.inc.
 *
 * Clearing after every instruction would take 39. Two exceptions to that rule save the rest.
 *
 * - c[j] takes both random words alone, and the tile's shares take them with the products. A probe
 *   on share j may then see both words, so a[j], b[j], c[j] and they may all follow each other.
 * - A product may follow one of its factors, and a sum the product that was added to it.
 *
 * The two reads of the RNG are ten cycles apart, so that a real generator keeps up unpolled.
 *
 * Evidence: proved under the models `transition` and `strict`; unverified on silicon.
 */

/* The dummy load parts share j - 1 from share j on the load bus, and clears the last product. */
.macro BEGIN_J offset=0
    ldr     c_j, [sp]
    LOAD_J  c, \offset
    LOAD_RANDOM sum_0, rng, a_at
    LOAD_J  a, \offset
.endm

/* It leaves in sum_1 what c_1 is still to get. */
.macro AGAINST_TILE offset=-4
    COMPUTE eor, c_j, c_j, sum_0, rng
    and     sum_1, a_j, b_0
    CONSUME eor, sum_0, sum_0, sum_1, rng

    LOAD_RANDOM sum_1, rng, a_at
    eor     c_j, c_j, sum_1
    str     c_j, [c_at, #\offset]
    eor     c_j, rng, rng           /* parts c[j] from the next product in the ALU */
    and     a_j, a_j, b_1
    CONSUME eor, sum_1, sum_1, a_j, rng

    LOAD_J  b, \offset
    and     a_j, a_0, b_j
    str     rng, [sp]               /* clears both latches, and the store bus for c[j + 1] */
    CONSUME eor, sum_0, sum_0, a_j, rng
    CONSUME eor, c_0, c_0, sum_0, rng
    COMPUTE and, b_j, a_1, b_j, rng
    eor     sum_1, sum_1, b_j
.endm

/* Either beginning clears the last product and latch A, which a load's base register passes. */
.macro END_J offset=-4, has_next=0
    .if \has_next
    BEGIN_J (\offset + 4)
    .else
    eor     b_j, rng, rng
    .endif
    CONSUME eor, c_1, c_1, sum_1, rng
.endm
