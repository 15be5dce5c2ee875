/* Between bytes and words. */
#pragma once
#include "masking/masking.h"

static inline uint32_t read_word(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static inline uint8_t *write_word(uint8_t *bytes, uint32_t word)
{
    for (int shift = 24; shift >= 0; shift -= 8)
        *bytes++ = (uint8_t)(word >> shift);
    return bytes;
}

/* Shares `count` words of a request and wipes them there. Returns what follows them. */
static inline uint8_t *take_shared(shared_word *words, unsigned count, uint8_t *bytes)
{
    for (unsigned i = 0; i < count; i++, bytes += 4) {
        share(words[i], read_word(bytes));
        bytes[0] = bytes[1] = bytes[2] = bytes[3] = 0;
    }
    return bytes;
}
