/* The mode of pi-Cipher, version 1. It is forgeable, and here for comparison only.
 *
 * Key, state, counter and tag stay shared. This file handles only pointers and public values:
 * lengths, the nonce and the associated data. */
#include "chunk.h"
#include "harness/aead/aead.h"
#include "harness/aead/verify.h"
#include "harness/cipher.h"
#include "harness/region.h"

#define COUNTER_LANES (64 / LANE_BITS)

shared_word cipher_key[KEY_WORDS], cipher_block[BLOCK_WORDS];

/* These last from one part of a text to the next. */
static chunk common[4], counter, tag[2];

static chunk state[4];

/* Bytes count through the rate, which is chunks 0 and 2, or through adjacent chunks. */
enum stride { WHOLE = 1, RATE = 2 };

struct place {
    uint32_t *word;
    unsigned bit;
};

/* Lanes are little-endian. */
static struct place sliced(chunk *chunks, enum stride stride, unsigned bit)
{
    unsigned lane = bit / LANE_BITS, i = bit % LANE_BITS;
    return (struct place){chunks[lane / 4 * stride][i % CHUNK_WORDS], i / CHUNK_WORDS * 4 + lane % 4};
}

/* The harness's words are big-endian. */
static struct place plain(shared_word *words, unsigned bit)
{
    return (struct place){words[bit / 32], bit % 32 ^ 24};
}

static void add_bit(struct place to, struct place from)
{
    masked_add_bits(to.word, from.word, (from.bit - to.bit) % 32, 1u << to.bit);
}

static void absorb(enum stride stride, shared_word *words, unsigned bytes)
{
    for (unsigned bit = 0; bit < 8 * bytes; bit++)
        add_bit(sliced(state, stride, bit), plain(words, bit));
}

static void add_extracted(shared_word *words, chunk *chunks, enum stride stride, unsigned bytes)
{
    for (unsigned bit = 0; bit < 8 * bytes; bit++)
        add_bit(plain(words, bit), sliced(chunks, stride, bit));
}

static void absorb_public(enum stride stride, unsigned at, const uint8_t *bytes, unsigned count)
{
    for (unsigned bit = 0; bit < 8 * count; bit++) {
        struct place to = sliced(state, stride, 8 * at + bit);
        masked_add_public(to.word, (bytes[bit / 8] >> bit % 8 & 1u) << to.bit);
    }
}

/* The position counts through the whole state even in a block, as the published answers have it. */
static void pad(unsigned at)
{
    absorb_public(WHOLE, at, (const uint8_t[]){1}, 1);
}

static void clear_unit(shared_word *words)
{
    chunk_clear(words);
    chunk_clear(words + CHUNK_WORDS);
}

static void copy_state(chunk to[4], chunk from[4])
{
    for (unsigned i = 0; i < 4; i++)
        chunk_copy(to[i], from[i]);
}

/* The counter's most significant lane is lane 0. */
static void count(void)
{
    static chunk addend;
    REGION("counter .add");
    chunk_clear(addend);
    masked_add_public(addend[0], 1u << (COUNTER_LANES - 1));
    for (unsigned lane = 0; lane < COUNTER_LANES; lane++) {
        const uint32_t *carries = chunk_add(counter, counter, addend);
        chunk_clear(addend);
        masked_add_bits(addend[0], carries, 29, 7);
    }
}

/* The first half of a triplex. Every block starts from `common`, so its shares are renewed. */
static void start_block(void)
{
    count();
    REGION("");
    for (unsigned j = 0; j < CHUNK_WORDS; j++)
        for (unsigned i = 0; i < 4; i++)
            masked_refresh(common[i][j]);
    copy_state(state, common);
    for (unsigned j = 0; j < CHUNK_WORDS; j++)
        masked_add_bits(state[0][j], counter[j], 0, LANES(COUNTER_LANES));
    permute(state);
}

static void finish_block(unsigned bytes)
{
    if (bytes < UNIT_BYTES)
        pad(bytes);
    permute(state);
    REGION("tag .add");
    for (unsigned i = 0; i < 2; i++)
        chunk_add(tag[i], tag[i], state[RATE * i]);
}

static unsigned within_unit(unsigned bytes)
{
    return bytes < UNIT_BYTES ? bytes : UNIT_BYTES;
}

static void initialise(void)
{
    REGION("/nonce");
    for (unsigned i = 0; i < KEY_WORDS; i++)
        masked_refresh(cipher_key[i]);
    for (unsigned i = 0; i < 4; i++)
        chunk_clear(state[i]);
    absorb(WHOLE, cipher_key, 4 * KEY_WORDS);
    absorb_public(WHOLE, 4 * KEY_WORDS, aead_part.nonce, NONCE_BYTES);
    pad(4 * KEY_WORDS + NONCE_BYTES);
    permute(state);
    copy_state(common, state);
    chunk_copy(counter, state[1]);
    chunk_clear(tag[0]);
    chunk_clear(tag[1]);
}

static void hash_ad(void)
{
    for (unsigned done = 0; done < aead_part.ad_bytes; done += UNIT_BYTES) {
        REGION("/ad#");
        unsigned bytes = within_unit(aead_part.ad_bytes - done);
        start_block();
        absorb_public(RATE, 0, aead_part.ad + done, bytes);
        finish_block(bytes);
    }
    REGION("/adsum");
    for (unsigned i = 0; i < 2; i++)
        chunk_xor(common[RATE * i], common[RATE * i], tag[i]);
    permute(common);
}

static void exchange(shared_word *block, unsigned bytes, bool decrypt)
{
    if (!decrypt) {
        absorb(RATE, block, bytes);
        clear_unit(block);
    }
    add_extracted(block, state, RATE, bytes);
    if (decrypt)
        absorb(RATE, block, bytes);
}

static void run_part(bool decrypt)
{
    if (aead_part.is_first) {
        initialise();
        hash_ad();
    }
    unsigned words = 0;
    for (; 4 * words < aead_part.text_bytes; words += UNIT_WORDS) {
        bool is_smn = aead_part.has_smn && aead_part.is_first && words == 0;
        unsigned bytes = within_unit(aead_part.text_bytes - 4 * words);
        if (is_smn)
            REGION("/smn");
        else
            REGION("/keystream#");
        start_block();
        if (!is_smn)
            REGION("/block#");
        REGION("data");
        exchange(cipher_block + words, bytes, decrypt);
        finish_block(bytes);
        if (is_smn)
            copy_state(common, state);
    }
    if (!aead_part.is_last)
        return;

    REGION("/output");
    if (!decrypt)
        clear_unit(cipher_block + words);
    add_extracted(cipher_block + words, tag, WHOLE, UNIT_BYTES);
    if (decrypt)
        verify_tag(words);
}

void cipher_encrypt(void)
{
    run_part(false);
}

void cipher_decrypt(void)
{
    run_part(true);
}
