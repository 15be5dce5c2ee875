/* Masked Pyjamask-96 and Pyjamask-128, after section 5.2 of the paper. */
#include "harness/cipher.h"
#include "harness/region.h"

#define ROWS BLOCK_WORDS

/* First columns of the circulant matrices. The paper prints their first rows. */
static const uint32_t MIX[4] = {0xa3861085, 0x63417021, 0x692cf280, 0x48a54813};
static const uint32_t UNMIX[4] = {0x2037a121, 0x108ff2a0, 0x9054d8c0, 0x3354b117};
static const uint32_t KEY_MIX = 0xb881b9ca;

shared_word cipher_key[KEY_WORDS];
shared_word cipher_block[ROWS];
static shared_word round_keys[ROUNDS + 1][ROWS];

uint32_t circulant_product(uint32_t column, uint32_t row);

static uint32_t rotate_right(uint32_t word, unsigned count)
{
    return word >> count | word << (32 - count);
}

/* The schedule is linear, so each share runs it alone; share 0 takes the constants. */
static void expand_key_share(unsigned share_index)
{
    uint32_t constant_mask = share_index == 0 ? UINT32_MAX : 0;
    uint32_t k0 = cipher_key[0][share_index], k1 = cipher_key[1][share_index],
             k2 = cipher_key[2][share_index], k3 = cipher_key[3][share_index];

    for (uint32_t round = 0;; round++) {
        round_keys[round][0][share_index] = k0;
        round_keys[round][1][share_index] = k1;
        round_keys[round][2][share_index] = k2;
#if ROWS == 4
        round_keys[round][3][share_index] = k3;
#endif
        if (round == ROUNDS)
            return;
        uint32_t parity = k0 ^ k1 ^ k2 ^ k3;
        k0 = circulant_product(KEY_MIX, k0 ^ parity) ^ (constant_mask & (0x00000080 ^ round));
        k1 = rotate_right(k1 ^ parity, 8) ^ (constant_mask & 0x00006a00);
        k2 = rotate_right(k2 ^ parity, 15) ^ (constant_mask & 0x003f0000);
        k3 = rotate_right(k3 ^ parity, 18) ^ (constant_mask & 0x24000000);
    }
}

static void key_schedule(void)
{
    REGION("keyschedule");
    for (unsigned row = 0; row < KEY_WORDS; row++)
        masked_refresh(cipher_key[row]);
    for (unsigned i = 0; i < SHARES; i++)
        expand_key_share(i);
}

static void add_round_key(unsigned round)
{
    for (unsigned row = 0; row < ROWS; row++)
        masked_xor(cipher_block[row], round_keys[round][row]);
}

static void mix_rows(const uint32_t *columns)
{
    for (unsigned row = 0; row < ROWS; row++)
        for (unsigned i = 0; i < SHARES; i++)
            cipher_block[row][i] = circulant_product(columns[row], cipher_block[row][i]);
}

#define R(row) cipher_block[row]
#define AND_XOR(c, a, b)                                                                           \
    do {                                                                                           \
        REGION("..and#");                                                                          \
        masked_and_xor(R(c), R(a), R(b));                                                          \
    } while (0)

#if ROWS == 3

static void sub_bytes(void)
{
    masked_xor(R(0), R(1));
    masked_xor(R(1), R(2));
    AND_XOR(2, 0, 1);
    AND_XOR(0, 1, 2);
    AND_XOR(1, 0, 2);
    REGION("..");
    masked_xor(R(2), R(0));
    masked_xor(R(0), R(1));
    masked_not(R(2));
    masked_swap(R(0), R(1));
}

static void inverse_sub_bytes(void)
{
    masked_swap(R(0), R(1));
    masked_not(R(2));
    masked_xor(R(0), R(1));
    masked_xor(R(2), R(0));
    AND_XOR(1, 0, 2);
    AND_XOR(0, 1, 2);
    AND_XOR(2, 0, 1);
    REGION("..");
    masked_xor(R(1), R(2));
    masked_xor(R(0), R(1));
}

#else

static void sub_bytes(void)
{
    masked_xor(R(0), R(3));
    AND_XOR(3, 0, 1);
    AND_XOR(0, 1, 2);
    AND_XOR(1, 2, 3);
    AND_XOR(2, 0, 3);
    REGION("..");
    masked_xor(R(2), R(1));
    masked_xor(R(1), R(0));
    masked_not(R(3));
    masked_swap(R(2), R(3));
}

static void inverse_sub_bytes(void)
{
    masked_swap(R(2), R(3));
    masked_not(R(3));
    masked_xor(R(1), R(0));
    masked_xor(R(2), R(1));
    AND_XOR(2, 0, 3);
    AND_XOR(1, 2, 3);
    AND_XOR(0, 1, 2);
    AND_XOR(3, 0, 1);
    REGION("..");
    masked_xor(R(0), R(3));
}

#endif

void cipher_encrypt(void)
{
    key_schedule();
    for (unsigned round = 0; round < ROUNDS; round++) {
        REGION("round# .addkey");
        if (region_says_stop())
            return;
        add_round_key(round);
        REGION(".sbox");
        sub_bytes();
        REGION(".linear");
        mix_rows(MIX);
    }
    REGION("finalkey");
    add_round_key(ROUNDS);
}

/* Regions count rounds as they run: round1 here undoes round 14 of the encryption. */
void cipher_decrypt(void)
{
    key_schedule();
    for (unsigned round = ROUNDS; round > 0; round--) {
        REGION("round# .addkey");
        if (region_says_stop())
            return;
        add_round_key(round);
        REGION(".linear");
        mix_rows(UNMIX);
        REGION(".sbox");
        inverse_sub_bytes();
    }
    REGION("finalkey");
    add_round_key(0);
}
