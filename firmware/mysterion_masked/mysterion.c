/* Masked Mysterion-128.
 *
 * During the rounds, cipher_block holds the four rows. A row has a nibble for each column, and in
 * it a bit for each sub-block; the first of both is the most significant. */
#include "harness/cipher.h"
#include "harness/region.h"

#define ROUNDS 12

typedef shared_word state[BLOCK_WORDS];

/* Generated. They take their inputs to be independently shared. */
void sbox(state rows);
void inverse_sbox(state rows);

/* linear.S */
void slice(state to, state from);
void unslice(state to, state from);
void add_key(state to, state from, state key, uint32_t constant);
void mix(state to, state from);
void unmix(state to, state from);

shared_word cipher_key[KEY_WORDS], cipher_block[BLOCK_WORDS];
static state key_rows;

/* For row 0, at each key addition. */
static const uint32_t CONSTANTS[ROUNDS + 1] = {
    0x00000000, 0xf6669b59, 0x669fb509, 0x90f92e50, 0x6996502b, 0x9ff0cb72, 0x0f09e522,
    0xf96f7e7b, 0x990602e5, 0x6f6099bc, 0xff99b7ec, 0x09ff2cb5, 0xf09052ce,
};

static void slice_block_and_key(void)
{
    slice(cipher_block, cipher_block);
    REGION("keyschedule .refresh");
    for (unsigned word = 0; SHARES > 1 && word < KEY_WORDS; word++)
        masked_refresh(cipher_key[word]);
    REGION(".expand");
    slice(key_rows, cipher_key);
}

/* The L-box makes every row depend on the same sharings. Each AND has one operand that is made
 * from these two rows, and one that is not, so no other needs a refresh. */
static inline void refresh_rows(unsigned one, unsigned other)
{
    if (SHARES > 1) {
        masked_refresh_sni(cipher_block[one]);
        masked_refresh_sni(cipher_block[other]);
    }
}

static void add_final_key(uint32_t constant)
{
    REGION("finalkey");
    add_key(cipher_block, cipher_block, key_rows, constant);
    unslice(cipher_block, cipher_block);
}

void cipher_encrypt(void)
{
    slice_block_and_key();
    for (unsigned round = 0; round < ROUNDS; round++) {
        REGION("round# .addkey");
        if (region_says_stop())
            return;
        add_key(cipher_block, cipher_block, key_rows, CONSTANTS[round]);
        REGION(".sbox");
        refresh_rows(1, 3);
        sbox(cipher_block);
        REGION(".linear");
        mix(cipher_block, cipher_block);
    }
    add_final_key(CONSTANTS[ROUNDS]);
}

/* Regions count rounds as they run: round1 here undoes round 12 of the encryption. */
void cipher_decrypt(void)
{
    slice_block_and_key();
    for (unsigned round = ROUNDS; round > 0; round--) {
        REGION("round# .addkey");
        if (region_says_stop())
            return;
        add_key(cipher_block, cipher_block, key_rows, CONSTANTS[round]);
        REGION(".linear");
        unmix(cipher_block, cipher_block);
        REGION(".sbox");
        refresh_rows(1, 2);
        inverse_sbox(cipher_block);
    }
    add_final_key(CONSTANTS[0]);
}
