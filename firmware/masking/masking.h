/* Boolean masking of 32-bit words, for every cipher. A gadget folder supplies the assembly. */
#pragma once
#include <stdint.h>

_Static_assert(SHARES >= 1 && SHARES <= 128, "SHARES must be from 1 to 128");

/* The secret is the XOR of all its shares. */
typedef uint32_t shared_word[SHARES];

/* These two handle a secret in the clear: call them outside every region. */
void share(shared_word shares, uint32_t secret);
uint32_t join(const shared_word shares);

/* Makes the shares uniform again, with SHARES - 1 random words. */
void masked_refresh(shared_word x);

/* c ^= a & b. The three must be distinct, and a and b independently shared. */
void masked_and_xor(shared_word c, const shared_word a, const shared_word b);

static inline void masked_xor(shared_word x, const shared_word y)
{
    for (unsigned i = 0; i < SHARES; i++)
        x[i] ^= y[i];
}

/* A public constant enters one share only. */
static inline void masked_xor_public(shared_word x, uint32_t constant)
{
    x[0] ^= constant;
}

static inline void masked_not(shared_word x)
{
    masked_xor_public(x, UINT32_MAX);
}

static inline void masked_swap(shared_word x, shared_word y)
{
    for (unsigned i = 0; i < SHARES; i++) {
        uint32_t kept = x[i];
        x[i] = y[i];
        y[i] = kept;
    }
}
