/* Masked AES-128 (FIPS 197). State and round keys are bitsliced as in masking/slices.h: in each
 * half of a word, a nibble is a row, with row 0 on top, and bit c of it belongs to column c. */
#include "harness/cipher.h"
#include "harness/region.h"
#include "masking/slices.h"

#define ROUNDS 10

typedef shared_word state[BLOCK_WORDS];

/* Generated. sub_word has slices of 8 bits, in the low byte of each half, and so fewer ANDs. */
void sub_bytes(state rows);
void inverse_sub_bytes(state rows);
void sub_word(state rows);

/* linear.S */
void shift_rows(state to, state from);
void unshift_rows(state to, state from);
void shift_and_mix(state to, state from);
void unmix_and_unshift(state to, state from);
void take_last_column(state column, state key);
void next_round_key(state to, state from, state column);

shared_word cipher_key[KEY_WORDS], cipher_block[BLOCK_WORDS];
static state round_keys[ROUNDS + 1];

/* Row 1 of the column, which the rotation takes to row 0. */
static void add_round_constant(state column, uint32_t constant)
{
    for (unsigned bit = 0; bit < 8; bit++)
        if (constant >> bit & 1)
            masked_add_public(column[bit % 4], 4u << 16 * (bit / 4));
}

static void expand_key(void)
{
    REGION("keyschedule .refresh");
    for (unsigned word = 0; word < KEY_WORDS; word++)
        masked_refresh(cipher_key[word]);
    REGION(".expand");
    masked_slice_bytes(round_keys[0], cipher_key);
    uint32_t constant = 1;
    for (state *key = round_keys + 1; key <= round_keys + ROUNDS; key++) {
        take_last_column(*key, key[-1]);
        REGION(".sbox#");
        sub_word(*key);
        REGION(".");
        add_round_constant(*key, constant);
        next_round_key(*key, key[-1], *key);
        constant = constant << 1 ^ (constant >> 7) * 0x11b;
    }
}

static void add_final_key(state key)
{
    REGION("finalkey");
    masked_add_rows(cipher_block, cipher_block, key);
    masked_unslice_bytes(cipher_block, cipher_block);
}

void cipher_encrypt(void)
{
    expand_key();
    for (unsigned round = 0; round < ROUNDS; round++) {
        REGION("round# .addkey");
        if (region_says_stop())
            return;
        if (round == 0)
            masked_slice_bytes(cipher_block, cipher_block);
        masked_add_rows(cipher_block, cipher_block, round_keys[round]);
        REGION(".sbox");
        sub_bytes(cipher_block);
        REGION(".linear");
        (round < ROUNDS - 1 ? shift_and_mix : shift_rows)(cipher_block, cipher_block);
    }
    add_final_key(round_keys[ROUNDS]);
}

/* Regions count rounds as they run: round1 here undoes round 10 of the encryption. */
void cipher_decrypt(void)
{
    expand_key();
    for (unsigned round = ROUNDS; round > 0; round--) {
        REGION("round# .addkey");
        if (region_says_stop())
            return;
        if (round == ROUNDS)
            masked_slice_bytes(cipher_block, cipher_block);
        masked_add_rows(cipher_block, cipher_block, round_keys[round]);
        REGION(".linear");
        (round < ROUNDS ? unmix_and_unshift : unshift_rows)(cipher_block, cipher_block);
        REGION(".sbox");
        inverse_sub_bytes(cipher_block);
    }
    add_final_key(round_keys[0]);
}
