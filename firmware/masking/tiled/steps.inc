/* How share j meets a tile where nothing is cleared, in 20 cycles. See masking/tile.inc.
 *
 * The tile's shares take the random words alone. AGAINST_TILE leaves in sum_1 all that c[j] gets.
 */

.macro BEGIN_J offset=0
    LOAD_J  a, \offset
    LOAD_RANDOM sum_0, rng, a_at
.endm

.macro AGAINST_TILE offset=0
    eor     c_0, c_0, sum_0
    PRODUCT sum_0, a_j, b_0
    and     a_j, a_j, b_1
    LOAD_J  b, \offset
    LOAD_RANDOM sum_1, rng, a_at
    eor     c_1, c_1, sum_1
    eor     sum_1, sum_1, a_j
    PRODUCT sum_0, a_0, b_j, via=a_j
    PRODUCT sum_1, a_1, b_j, via=a_j
    eor     sum_1, sum_1, sum_0
.endm

.macro END_J offset=-4, has_next=0
    LOAD_J  c, \offset
    .if \has_next
    BEGIN_J (\offset + 4)
    .endif
    eor     c_j, c_j, sum_1
    str     c_j, [c_at, #\offset]
.endm
