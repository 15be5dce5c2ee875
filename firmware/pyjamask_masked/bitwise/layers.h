/* The linear parts as the paper has them: in C, share by share, with the matrix product of its
 * section 5.1. */
#pragma once
#include "harness/region.h"
#include "pyjamask.h"

/* First columns of the circulant matrices. The paper prints their first rows. */
static const uint32_t MIX[4] = {0xa3861085, 0x63417021, 0x692cf280, 0x48a54813};
static const uint32_t UNMIX[4] = {0x2037a121, 0x108ff2a0, 0x9054d8c0, 0x3354b117};
static const uint32_t KEY_MIX = 0xb881b9ca;

uint32_t circulant_product(uint32_t column, uint32_t row);

static uint32_t rotate_right(uint32_t word, unsigned count)
{
    return word >> count | word << (32 - count);
}

/* The schedule is linear, so each share runs it alone; share 0 takes the constants. */
static void expand_key(state *round_keys, shared_word *key)
{
    for (unsigned i = 0; i < SHARES; i++) {
        uint32_t constant_mask = i == 0 ? UINT32_MAX : 0;
        uint32_t k0 = key[0][i], k1 = key[1][i], k2 = key[2][i], k3 = key[3][i];
        for (uint32_t round = 0;; round++) {
            round_keys[round][0][i] = k0;
            round_keys[round][1][i] = k1;
            round_keys[round][2][i] = k2;
#if ROWS == 4
            round_keys[round][3][i] = k3;
#endif
            if (round == ROUNDS)
                break;
            uint32_t parity = k0 ^ k1 ^ k2 ^ k3;
            k0 = circulant_product(KEY_MIX, k0 ^ parity) ^ (constant_mask & (0x00000080 ^ round));
            k1 = rotate_right(k1 ^ parity, 8) ^ (constant_mask & 0x00006a00);
            k2 = rotate_right(k2 ^ parity, 15) ^ (constant_mask & 0x003f0000);
            k3 = rotate_right(k3 ^ parity, 18) ^ (constant_mask & 0x24000000);
        }
    }
}

static inline void add_row(shared_word x, const shared_word y)
{
    for (unsigned i = 0; i < SHARES; i++)
        x[i] ^= y[i];
}

static inline void swap_rows(shared_word x, shared_word y)
{
    for (unsigned i = 0; i < SHARES; i++) {
        uint32_t kept = x[i];
        x[i] = y[i];
        y[i] = kept;
    }
}

static void add_key(state rows, state key)
{
    for (unsigned row = 0; row < ROWS; row++)
        add_row(rows[row], key[row]);
}

#define add_key_before_sbox        add_key
#define add_key_after_inverse_sbox add_key

static void multiply_rows(state rows, const uint32_t *columns)
{
    for (unsigned row = 0; row < ROWS; row++)
        for (unsigned i = 0; i < SHARES; i++)
            rows[row][i] = circulant_product(columns[row], rows[row][i]);
}

#define mix_rows(rows)   multiply_rows(rows, MIX)
#define unmix_rows(rows) multiply_rows(rows, UNMIX)

/* The S-box's linear gates: the rows that each XOR takes, the row that is complemented, and the
 * two that are swapped. */
#if ROWS == 3
static const unsigned HEAD[][2] = {{0, 1}, {1, 2}}, TAIL[][2] = {{2, 0}, {0, 1}};
enum { HEAD_XORS = 2, COMPLEMENTED = 2, SWAPPED = 0 };
#else
static const unsigned HEAD[][2] = {{0, 3}}, TAIL[][2] = {{2, 1}, {1, 0}};
enum { HEAD_XORS = 1, COMPLEMENTED = 3, SWAPPED = 2 };
#endif

static inline void sbox_head(state rows)
{
    for (unsigned gate = 0; gate < HEAD_XORS; gate++)
        add_row(rows[HEAD[gate][0]], rows[HEAD[gate][1]]);
}

static inline void sbox_tail(state rows)
{
    REGION("..");
    add_row(rows[TAIL[0][0]], rows[TAIL[0][1]]);
    add_row(rows[TAIL[1][0]], rows[TAIL[1][1]]);
    rows[COMPLEMENTED][0] ^= UINT32_MAX;
    swap_rows(rows[SWAPPED], rows[SWAPPED + 1]);
}

static inline void inverse_sbox_head(state rows)
{
    swap_rows(rows[SWAPPED], rows[SWAPPED + 1]);
    rows[COMPLEMENTED][0] ^= UINT32_MAX;
    add_row(rows[TAIL[1][0]], rows[TAIL[1][1]]);
    add_row(rows[TAIL[0][0]], rows[TAIL[0][1]]);
}

static inline void inverse_sbox_tail(state rows)
{
    REGION("..");
    for (unsigned gate = HEAD_XORS; gate--;)
        add_row(rows[HEAD[gate][0]], rows[HEAD[gate][1]]);
}
