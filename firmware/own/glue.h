/* Between the harness's shared words and a user's arguments, which are bytes, one whole share after
 * another. All this runs outside the markers. src/masklab/toolchain/glue.py writes the calls. */
#pragma once
#include "board/rng.h"
#include "harness/cipher.h"
#include "harness/planting.h"
#include "own/fpu.h"

shared_word cipher_key[KEY_WORDS], cipher_block[BLOCK_WORDS];

/* Words are big-endian. */
static inline uint8_t *share_byte(shared_word *words, unsigned byte, unsigned share)
{
    return (uint8_t *)&words[byte / 4][share] + 3 - byte % 4;
}

static void fill(volatile uint8_t *bytes, unsigned count, int is_random)
{
    for (uint32_t i = 0, word = 0; i < count; i++, word >>= 8) {
        if (is_random && i % 4 == 0)
            word = rng_word();
        bytes[i] = (uint8_t)word;
    }
}

/* The last of an argument's shares takes in those that it has no room for. */
static void unpack(shared_word *words, unsigned offset, uint8_t *argument, unsigned bytes,
                   unsigned shares)
{
    fill(argument, bytes * shares, 0);
    for (unsigned share = 0; share < SHARES; share++)
        for (unsigned i = 0; i < bytes; i++)
            argument[(share < shares ? share : shares - 1) * bytes + i] ^=
                *share_byte(words, offset + i, share);
    planting_share_argument(argument, bytes, shares);
}

static void pack(shared_word *words, unsigned offset, const uint8_t *argument, unsigned bytes,
                 unsigned shares)
{
    for (unsigned share = 0; share < shares; share++)
        for (unsigned i = 0; i < bytes; i++)
            *share_byte(words, offset + i, share) = *argument++;
}
