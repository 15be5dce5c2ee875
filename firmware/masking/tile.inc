/* The steps of a tiled ISW multiply-accumulate, c ^= a & b: two shares of all three operands stay
 * in registers while share j runs over others. That takes all 14 registers.
 *
 * A file that reaches share j at fixed offsets defines UNROLLED first.
 */
#include "masking/separation.inc"

c_at    .req r0
a_at    .req r1
b_at    .req r2
rng     .req r3
sum_0   .req r4
sum_1   .req r5
term    .req r5     /* while there is no sum_1 */
a_j     .req r6
b_j     .req r7
c_j     .req r7     /* before or after b_j */
a_0     .req r8
b_0     .req r9
c_0     .req r10
a_1     .req r11
b_1     .req r12
c_1     .req lr

.macro PRODUCT sum, x, y, via=term
    COMPUTE and, \via, \x, \y, rng
    CONSUME eor, \sum, \sum, \via, rng
.endm

/* Share j of an operand: at an offset when unrolled, or else the next. */
.macro LOAD_J operand, offset
#ifdef UNROLLED
    ldr     \operand\()_j, [\operand\()_at, #\offset]
#else
    ldr     \operand\()_j, [\operand\()_at], #4
#endif
.endm

.macro LOAD_OPERANDS slot, offset
    LOAD_SHARE a_\slot, [a_at, #\offset]
    LOAD_SHARE b_\slot, [b_at, #\offset]
    LOAD_SHARE c_\slot, [c_at, #\offset]
.endm

/* The random word is loaded in the shadow of the tile's loads. */
.macro WITHIN_TILE
    LOAD_MASK sum_0, rng, a_at
    COMPUTE eor, c_0, c_0, sum_0, rng
    PRODUCT sum_0, a_0, b_1
    PRODUCT sum_0, a_1, b_0
    CONSUME eor, c_1, c_1, sum_0, rng
.endm

.macro DIAGONALS
    PRODUCT c_0, a_0, b_0
    PRODUCT c_1, a_1, b_1
.endm

/* Share j meets the tile in three steps: BEGIN_J, AGAINST_TILE and END_J. Loads in a row cost a cycle
 * each, so END_J also begins the next share. BEGIN_J leaves sum_1 as it is, and END_J without a next
 * share leaves a_j. */
#ifdef HARDENED
#include "masking/hardened/steps.inc"
#else
#include "masking/tiled/steps.inc"
#endif

.macro LAST_OF_ODD count, offset
    .if \count % 2
    LOAD_SHARE a_j, [a_at, #\offset]
    LOAD_SHARE b_j, [b_at, #\offset]
    LOAD_SHARE sum_0, [c_at, #\offset]
    CONSUME and, term, b_j, a_j, rng
    CONSUME eor, sum_0, sum_0, term, rng
    STORE_SHARE sum_0, rng, c_at, \offset
    .endif
.endm

/* Before the pop, and behind a STORE_SHARE. The pop overwrites the other registers with the caller's
 * public values, and sum_1, a_j and these keep the shares in those apart. */
.macro LEAVE_TILE
    .irp register, a_0, c_0, b_1, c_1
    IF_HARDENED(eor \register, rng, rng)
    .endr
.endm

/* The tile against the shares from `first` up to `end`, of which BEGIN_J has begun the first. */
.macro AGAINST_SHARES first, end
    .set    .Lj, \first
    .rept   \end - .Lj
    AGAINST_TILE (4 * .Lj)
    END_J   (4 * .Lj), (.Lj + 1 != \end) & 1
    .set    .Lj, .Lj + 1
    .endr
.endm

/* All products among the first `count` shares. */
.macro ALL_PAIRS count
    .set    .Li, 0
    .rept   \count / 2
    LOAD_OPERANDS 0, 4 * .Li
    LOAD_OPERANDS 1, 4 * .Li + 4
    WITHIN_TILE
    .if .Li + 2 < \count
    BEGIN_J (4 * .Li + 8)
    .endif
    /* Here they also keep two reads of the RNG apart. */
    DIAGONALS
    AGAINST_SHARES (.Li + 2), \count
    STORE_SHARE c_0, rng, c_at, 4 * .Li
    STORE_SHARE c_1, rng, c_at, 4 * .Li + 4
    .set    .Li, .Li + 2
    .endr
    LAST_OF_ODD \count, 4 * .Li
.endm
