/* A toy cipher on any number of shares: one keyed, nonlinear step on two words. */
#include <stdint.h>

#ifndef SHARES
#define SHARES 3
#endif

typedef uint32_t pair[2];

static inline uint32_t turn(uint32_t x, unsigned count)
{
    return x << count | x >> (32 - count);
}

/* Through memory, so that the compiler keeps the shares apart. */
void encrypt(volatile pair *out, const volatile pair *key, const volatile pair *text,
             const volatile uint32_t *random)
{
    volatile uint32_t a[SHARES], b[SHARES], c[SHARES];
    for (unsigned i = 0; i < SHARES; i++) {
        a[i] = text[i][0] ^ key[i][0];
        b[i] = text[i][1] ^ key[i][1];
        c[i] = a[i] & b[i];
    }
    for (unsigned i = 0; i < SHARES; i++)
        for (unsigned j = i + 1; j < SHARES; j++) {
            volatile uint32_t sum = *random++;
            c[i] ^= sum;
            sum ^= a[i] & b[j];
            sum ^= a[j] & b[i];
            c[j] ^= sum;
        }
    for (unsigned i = 0; i < SHARES; i++) {
        out[i][0] = turn(c[i], 5) ^ a[i];
        out[i][1] = turn(c[i], 11) ^ b[i];
    }
}

/* A table that is looked up with a byte of the key, unmasked. */
#define ROW(x) x * 167 + 13 >> 1 & 255, (x + 1) * (x + 1) * 29 >> 3 & 255
#define ROWS(x) ROW((x)), ROW((x + 2)), ROW((x + 4)), ROW((x + 6))
#define BLOCK(x) ROWS(x), ROWS(x + 8), ROWS(x + 16), ROWS(x + 24)
static const uint8_t TABLE[256] = {BLOCK(0),   BLOCK(32),  BLOCK(64),  BLOCK(96),
                                   BLOCK(128), BLOCK(160), BLOCK(192), BLOCK(224)};

void substitute(volatile uint8_t *out, const volatile uint8_t *key, const volatile uint8_t *text)
{
    for (unsigned i = 0; i < 8; i++)
        out[i] = TABLE[text[i] ^ key[i]];
}
