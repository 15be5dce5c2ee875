/* Pyjamask-96-AEAD and Pyjamask-128-AEAD: OCB3 (RFC 7253) over an n-bit block.
 *
 * Key, offsets, checksum and tag stay shared. This file handles only pointers and public values:
 * lengths, the nonce and the associated data. */
#include "harness/aead/aead.h"
#include "harness/aead/verify.h"
#include "harness/cipher.h"
#include "harness/region.h"
#include "harness/words.h"
#include "pyjamask.h"

#if ROWS == 3
#define REDUCTION     0x0641u
#define NONCE_PREFIX  0xc0000001u
#define STRETCH_SHIFT 9
#else
#define REDUCTION     0x87u
#define NONCE_PREFIX  0x00000001u
#define STRETCH_SHIFT 8
#endif
#define STRETCH_WORDS (ROWS + 2)

shared_word cipher_block[BLOCK_WORDS];

/* These last from one part of a message to the next. */
static state l_star, l_dollar, offset, checksum, ad_sum;
PUBLIC_VARIABLE static uint32_t block_index;

static state work;
static shared_word scratch[STRETCH_WORDS];

static void clear(shared_word *x, unsigned words)
{
    for (unsigned i = 0; i < words; i++)
        masked_clear(x[i]);
}

static void add(state x, state y)
{
    for (unsigned row = 0; row < ROWS; row++)
        masked_add_bits(x[row], y[row], 0, UINT32_MAX);
}

static void copy(state x, state y)
{
    clear(x, ROWS);
    add(x, y);
}

/* x ^= the leading words of y << shift; both are big-endian numbers. */
static void add_shifted(shared_word *x, unsigned x_words, shared_word *y, unsigned y_words,
                        unsigned shift)
{
    unsigned bits = shift % 32;
    for (unsigned to = 0, from = shift / 32; to < x_words && from < y_words; to++, from++) {
        masked_add_bits(x[to], y[from], 32 - bits, UINT32_MAX << bits);
        if (bits && from + 1 < y_words)
            masked_add_bits(x[to], y[from + 1], 32 - bits, ~(UINT32_MAX << bits));
    }
}

static void set_to_double(state x, state y)
{
    clear(x, ROWS);
    add_shifted(x, ROWS, y, ROWS, 1);
    for (unsigned bit = 0; REDUCTION >> bit; bit++)
        if (REDUCTION >> bit & 1)
            masked_add_bits(x[ROWS - 1], y[0], 31 - bit, 1u << bit);
}

/* Adds L_ntz(index) to the offset. Doubling anew costs little beside a block, and needs no table. */
static void next_offset(uint32_t index)
{
    set_to_double(scratch, l_dollar);
    for (; index % 2 == 0; index /= 2) {
        copy(work, scratch);
        set_to_double(scratch, work);
    }
    add(offset, scratch);
}

/* The bits of a row that lie within the block's first `bytes` bytes. */
static uint32_t leading_mask(unsigned row, unsigned bytes)
{
    if (bytes <= 4 * row)
        return 0;
    return bytes >= 4 * row + 4 ? UINT32_MAX : ~(UINT32_MAX >> 8 * (bytes % 4));
}

static void add_leading(state x, state y, unsigned bytes)
{
    for (unsigned row = 0; row < ROWS; row++)
        masked_add_bits(x[row], y[row], 0, leading_mask(row, bytes));
}

static void add_padding(state x, unsigned bytes)
{
    masked_add_public(x[bytes / 4], 0x80000000u >> 8 * (bytes % 4));
}

static void add_public_bytes(state x, const uint8_t *bytes, unsigned count)
{
    for (unsigned row = 0; row < ROWS; row++)
        masked_add_public(x[row], read_word(bytes + 4 * row) & leading_mask(row, count));
}

/* Its input may be a public constant, or shared just as an earlier one was. */
static void run_block(void (*direction)(state))
{
    for (unsigned row = 0; row < ROWS; row++)
        masked_refresh(work[row]);
    direction(work);
    REGION("");
}

static void hash_ad(void)
{
    clear(offset, ROWS);
    clear(ad_sum, ROWS);
    for (unsigned done = 0; done < aead_part.ad_bytes; done += UNIT_BYTES) {
        REGION("/ad#");
        unsigned bytes = aead_part.ad_bytes - done;
        if (bytes >= UNIT_BYTES)
            next_offset(done / UNIT_BYTES + 1);
        else
            add(offset, l_star);
        copy(work, offset);
        add_public_bytes(work, aead_part.ad + done, bytes);
        if (bytes < UNIT_BYTES)
            add_padding(work, bytes);
        run_block(pyjamask_encrypt);
        add(ad_sum, work);
    }
}

static void offset_from_nonce(void)
{
    REGION("/nonce");
    unsigned bottom = aead_part.nonce[NONCE_BYTES - 1] & 63u;
    clear(work, ROWS);
    masked_add_public(work[0], NONCE_PREFIX);
    for (unsigned row = 1; row < ROWS; row++)
        masked_add_public(work[row], read_word(aead_part.nonce + 4 * (row - 1)));
    masked_add_public(work[ROWS - 1], bottom);
    run_block(pyjamask_encrypt);

    clear(scratch, STRETCH_WORDS);
    add(scratch, work);
    add_shifted(scratch + ROWS, 2, work, ROWS, 0);
    add_shifted(scratch + ROWS, 2, work, ROWS, STRETCH_SHIFT);
    clear(offset, ROWS);
    add_shifted(offset, ROWS, scratch, STRETCH_WORDS, bottom);
}

static void begin_message(void)
{
    REGION("/mask");
    clear(work, ROWS);
    run_block(pyjamask_encrypt);
    copy(l_star, work);
    set_to_double(l_dollar, l_star);
    hash_ad();
    offset_from_nonce();
    clear(checksum, ROWS);
    block_index = 0;
}

static void whole_block(state block, bool decrypt)
{
    REGION("/block#");
    next_offset(++block_index);
    if (!decrypt)
        add(checksum, block);
    copy(work, block);
    add(work, offset);
    run_block(decrypt ? pyjamask_decrypt : pyjamask_encrypt);
    copy(block, work);
    add(block, offset);
    if (decrypt)
        add(checksum, block);
}

static void partial_block(state block, unsigned bytes, bool decrypt)
{
    REGION("/partial");
    add(offset, l_star);
    copy(work, offset);
    run_block(pyjamask_encrypt);
    if (!decrypt)
        add_leading(checksum, block, bytes);
    add_leading(block, work, bytes);
    if (decrypt)
        add_leading(checksum, block, bytes);
    add_padding(checksum, bytes);
}

static void run_part(bool decrypt)
{
    pyjamask_key_schedule();
    if (aead_part.is_first)
        begin_message();
    unsigned words = 0;
    for (; 4 * words + UNIT_BYTES <= aead_part.text_bytes; words += ROWS)
        whole_block(cipher_block + words, decrypt);
    if (4 * words < aead_part.text_bytes) {
        partial_block(cipher_block + words, aead_part.text_bytes - 4 * words, decrypt);
        words += ROWS;
    }
    if (!aead_part.is_last)
        return;

    REGION("/tag");
    copy(work, checksum);
    add(work, offset);
    add(work, l_dollar);
    run_block(pyjamask_encrypt);
    add(work, ad_sum);
    if (decrypt) {
        add(cipher_block + words, work);
        verify_tag(words);
    } else {
        copy(cipher_block + words, work);
    }
}

void cipher_encrypt(void)
{
    run_part(false);
}

void cipher_decrypt(void)
{
    run_part(true);
}
