/* A toy cipher of four bytes, with flaws to order. Tests find lines by their comments. */
#include <stdint.h>

#define APART __attribute__((noinline))
#define RNG ((volatile uint32_t *)0x50060800)

uint8_t box[256] = {1};
uint32_t seed;

APART void make_box(void)
{
    for (unsigned x = 0; x < 256; x++)
        box[x] = x * x * x ^ x * 167 >> 3;
}

APART void expand(uint8_t *round_key, const uint8_t *key)
{
    make_box();
    for (unsigned i = 0; i < 4; i++)
        round_key[i] = key[i];
}

APART uint8_t substitute(uint8_t x)
{
    return box[x]; /* lookup */
}

void encrypt(uint8_t *out, const uint8_t *in, const uint8_t *round_key, unsigned count, int last)
{
    for (unsigned i = 0; i < count; i++)
        out[i] = substitute(in[i] ^ round_key[i]) + last;
}

void masked_lookup(uint8_t *x)
{
    x[0] = box[x[0]];
}

APART void tail(volatile uint32_t *x)
{
    __asm__ volatile("before: nop; nop; after: nop");
    *x = ~*x;
}

void branches(volatile uint32_t *x)
{
    for (unsigned left = *x & 7; left; left--) /* loop */
        (void)*x;
    seed = 1000000 / (*x | 1); /* division */
    tail(x);
}

void rarely(volatile uint32_t *x)
{
    if ((*x & 0x3fff) == 0x2bad) /* rare */
        tail(x);
}

void hasty(uint32_t *x)
{
    x[0] = RNG[2];
    x[1] = RNG[2]; /* early */
}

void patient(uint32_t *x)
{
    for (unsigned i = 0; i < 2; i++) {
        while (!(RNG[1] & 1)) {
        }
        x[i] = RNG[2];
    }
}

void mix_global(uint32_t *x)
{
    *x ^= seed;
}

void spin(volatile uint32_t *x)
{
    for (;;) (void)*x; /* spin */
}

uint32_t recurse(volatile uint32_t *x) { return *x ? *x * recurse(x) ^ *x : 0; } /* recurse */

void peripheral(uint32_t *x)
{
    *x = *(volatile uint32_t *)0x50060000; /* peripheral */
}
