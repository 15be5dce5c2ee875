/* Masked SKINNY in all six sizes. The whole tweakey is a shared key.
 *
 * A slice is one bit of all 16 cells: a nibble for each row, with row 0 lowest, and column 0 at the
 * top of it. During the rounds, each word of cipher_block holds two slices, the first in its low
 * half: 0 and 2, 1 and 3 for cells of 4 bits; 0 and 4, 2 and 6, 1 and 5, 3 and 7 for cells of 8.
 *
 * The linear layer never mixes slices, and the S-box remasks each. So no AND needs a refresh. */
#include "harness/cipher.h"
#include "harness/region.h"

typedef shared_word state[BLOCK_WORDS];
/* Rows 0 and 1: a byte for each slice. */
typedef shared_word round_key[BLOCK_WORDS / 2];

/* Generated. */
void sub_cells(state rows);
void inverse_sub_cells(state rows);

/* linear.S */
void slice(state to, state from);
void unslice(state to, state from);
void add_key(state to, state from, round_key key, uint32_t constants);
void mix(state to, state from);
void unmix(state to, state from);

/* tweakey.S. The first sets the round keys, and the others add to them. */
void expand_array1(state scratch, state sliced, round_key *keys);
void expand_array2(state scratch, state sliced, round_key *keys);
void expand_array3(state scratch, state sliced, round_key *keys);

shared_word cipher_key[KEY_WORDS], cipher_block[BLOCK_WORDS];
static round_key round_keys[ROUNDS];

/* The states of the constants' LFSR. */
static const uint8_t COUNTERS[56] = {
    0x01, 0x03, 0x07, 0x0f, 0x1f, 0x3e, 0x3d, 0x3b, 0x37, 0x2f, 0x1e, 0x3c, 0x39, 0x33,
    0x27, 0x0e, 0x1d, 0x3a, 0x35, 0x2b, 0x16, 0x2c, 0x18, 0x30, 0x21, 0x02, 0x05, 0x0b,
    0x17, 0x2e, 0x1c, 0x38, 0x31, 0x23, 0x06, 0x0d, 0x1b, 0x36, 0x2d, 0x1a, 0x34, 0x29,
    0x12, 0x24, 0x08, 0x11, 0x22, 0x04, 0x09, 0x13, 0x26, 0x0c, 0x19, 0x32, 0x25, 0x0a,
};

static inline void expand_array(unsigned array, void (*expand)(state, state, round_key *))
{
    static state sliced;
    slice(sliced, cipher_key + array * BLOCK_WORDS);
    expand(sliced, sliced, round_keys);
}

static void slice_block_and_expand_key(void)
{
    slice(cipher_block, cipher_block);
    REGION("keyschedule .refresh");
    for (unsigned word = 0; word < KEY_WORDS; word++)
        masked_refresh(cipher_key[word]);
    REGION(".expand");
    expand_array(0, expand_array1);
    if (TWEAKEY_ARRAYS > 1)
        expand_array(1, expand_array2);
    if (TWEAKEY_ARRAYS > 2)
        expand_array(2, expand_array3);
}

/* The constants of column 0 go as a nibble for each row. Row 2 always takes 2. */
static inline void add_round_key(unsigned round)
{
    add_key(cipher_block, cipher_block, round_keys[round], 0x200u | COUNTERS[round]);
}

void cipher_encrypt(void)
{
    slice_block_and_expand_key();
    for (unsigned round = 0; round < ROUNDS; round++) {
        REGION("round# .sbox");
        if (region_says_stop())
            return;
        sub_cells(cipher_block);
        REGION(".addkey");
        add_round_key(round);
        REGION(".linear");
        mix(cipher_block, cipher_block);
    }
    REGION("");
    unslice(cipher_block, cipher_block);
}

/* Regions count rounds as they run: round1 here undoes the last round of the encryption. */
void cipher_decrypt(void)
{
    slice_block_and_expand_key();
    for (unsigned round = ROUNDS; round--;) {
        REGION("round# .linear");
        if (region_says_stop())
            return;
        unmix(cipher_block, cipher_block);
        REGION(".addkey");
        add_round_key(round);
        REGION(".sbox");
        inverse_sub_cells(cipher_block);
    }
    REGION("");
    unslice(cipher_block, cipher_block);
}
