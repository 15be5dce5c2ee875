/* Around a user's function whose arguments the host has shared, and writes and reads as they are.
 * The harness's key and block are not used. src/masklab/toolchain/glue.py writes the rest. */
#pragma once
#include "harness/cipher.h"
#include "own/fpu.h"

shared_word cipher_key[KEY_WORDS], cipher_block[BLOCK_WORDS];

/* A list of these ends with an empty one. */
struct part {
    uint8_t *bytes;
    uint32_t size;
};

static uint8_t *byte_of(const struct part *part, uint32_t at)
{
    for (; part->size; at -= part->size, part++)
        if (at < part->size)
            return part->bytes + at;
    return 0;
}

/* Without a constant, the bytes are zeros. */
static inline void preset(volatile uint8_t *bytes, const uint8_t *constant, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        bytes[i] = constant ? constant[i] : 0;
}

void cipher_after(void) {}
