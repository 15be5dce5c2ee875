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

/* Makes x independent of its old sharing, as an AND with a related operand needs. It takes
 * SHARES * (SHARES - 1) / 2 random words. */
void masked_refresh_sni(shared_word x);

/* c ^= a & b. The three must be distinct, and a and b independently shared. */
void masked_and_xor(shared_word c, const shared_word a, const shared_word b);

/* The same on rows of one array, named by digits from 0 to 3 with a < b. All gadgets have it. */
#ifdef AND_FOR_EACH_CHOICE_OF_ROWS
#define MASKED_AND_XOR_ROWS(rows, c, a, b)                                                         \
    do {                                                                                           \
        void and_xor_##c##a##b(shared_word *);                                                     \
        and_xor_##c##a##b(rows);                                                                   \
    } while (0)
#else
#define MASKED_AND_XOR_ROWS(rows, c, a, b) masked_and_xor((rows)[c], (rows)[a], (rows)[b])
#endif

/* x ^= (y rotated right) & mask. Rotation and mask are public. */
void masked_add_bits(shared_word x, const shared_word y, unsigned rotation, uint32_t mask);
void masked_add_public(shared_word x, uint32_t constant);
void masked_clear(shared_word x);
