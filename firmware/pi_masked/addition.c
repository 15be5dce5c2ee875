/* Modular addition on Boolean shares, four lanes at once.
 *
 * Carries ripple through a chunk's n words, cross its eight places by Kogge and Stone's doubling,
 * and come back down to each word: 4n + 2 ANDs. An operand is refreshed unless it, or the other,
 * is a sum of earlier ANDs' outputs that the other does not hold. */
#include "chunk.h"
#include "harness/region.h"

#define TOP (CHUNK_WORDS - 1)

static inline void and_xor(shared_word c, const shared_word a, const shared_word b)
{
    REGION("..and#");
#ifdef AND_FOR_EACH_CHOICE_OF_ROWS
    /* This gadget wants its operands side by side. */
    static shared_word rows[3];
    word_shift_up(rows[0], c, 0);
    word_shift_up(rows[1], a, 0);
    word_shift_up(rows[2], b, 0);
    MASKED_AND_XOR_ROWS(rows, 0, 1, 2);
    word_shift_up(c, rows[0], 0);
#else
    masked_and_xor(c, a, b);
#endif
}

/* z ^= x & y, however the two are shared. */
static void chunk_and_xor(chunk z, chunk x, chunk y)
{
    for (unsigned j = 0; j < CHUNK_WORDS; j++) {
        masked_refresh_sni(y[j]);
        and_xor(z[j], x[j], y[j]);
    }
}

/* The sum may replace x or y. */
static void half_add(chunk sum, chunk carries, chunk x, chunk y)
{
    chunk_clear(carries);
    chunk_and_xor(carries, x, y);
    chunk_xor(sum, x, y);
}

/* From whether each place generates a carry and propagates one, to whether one leaves it. */
static void carry_across_places(shared_word generates, shared_word propagates)
{
    static shared_word shifted, wider[2];
    for (unsigned level = 0;; level++) {
        word_shift_up(shifted, generates, 4u << level);
        and_xor(generates, propagates, shifted);
        if (level == 2)
            return;
        word_shift_up(shifted, propagates, 4u << level);
        masked_refresh_sni(shifted);
        masked_clear(wider[level]);
        and_xor(wider[level], propagates, shifted);
        propagates = wider[level];
    }
}

const uint32_t *chunk_add(chunk z, chunk x, chunk y)
{
    /* Of word j and those below it, within each place. */
    static chunk generates, propagates, carries;
    half_add(z, generates, x, y);

    chunk_clear(propagates);
    word_shift_up(propagates[0], z[0], 0);
    masked_refresh_sni(propagates[0]);
    for (unsigned j = 1; j <= TOP; j++) {
        and_xor(generates[j], z[j], generates[j - 1]);
        and_xor(propagates[j], z[j], propagates[j - 1]);
    }
    carry_across_places(generates[TOP], propagates[TOP]);
    word_shift_up(carries[0], generates[TOP], 4);
    for (unsigned j = 0; j < TOP; j++)
        and_xor(generates[j], propagates[j], carries[0]);

    chunk_double(carries, generates);
    chunk_xor(z, z, carries);
    return generates[TOP];
}

/* Two carry-save steps, of n ANDs each, leave one addition. */
void chunk_add_others(chunk z, chunk x, const uint32_t constant[CHUNK_WORDS])
{
    enum { SUM, LEFT, RIGHT, MAJORITY };
    static chunk work[4];
    chunk_spread(work, x);
    chunk_and_xor(work[MAJORITY], work[LEFT], work[RIGHT]);
    chunk_double(work[RIGHT], work[MAJORITY]);

    half_add(work[SUM], work[MAJORITY], work[SUM], work[RIGHT]);
    for (unsigned j = 0; j < CHUNK_WORDS; j++) {
        masked_add_bits(work[MAJORITY][j], work[SUM][j], 0, constant[j]);
        masked_add_public(work[SUM][j], constant[j]);
    }
    chunk_double(work[RIGHT], work[MAJORITY]);
    chunk_add(z, work[SUM], work[RIGHT]);
}
