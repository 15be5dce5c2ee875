/* A chunk is four lanes of LANE_BITS, sliced over n = CHUNK_WORDS shared words: bit i of lane l is
 * bit 4 (i / n) + l of word i % n. So one AND serves eight places of all four lanes, and a carry
 * mostly moves from one word to the next, with no shift. */
#pragma once
#include "masking/masking.h"
#include "parameters.h"

typedef shared_word chunk[CHUNK_WORDS];

/* The lowest `count` lanes of a word. */
#define LANES(count) (0x11111111u * ((1u << (count)) - 1))

/* In linear.S. The result may replace an operand, except in spread and mix. */
void chunk_clear(chunk z);
void chunk_copy(chunk z, chunk x);
void chunk_xor(chunk z, chunk x, chunk y);
/* Each lane is shifted up by one bit. */
void chunk_double(chunk z, chunk x);
/* For lane l, call the other three lanes of x a, b and c: z = {a ^ b ^ c, a ^ c, b ^ c, c}. */
void chunk_spread(chunk z[4], chunk x);
/* The rotations and XORs of mu and nu, and the order of sigma. Lane l of x is the sum that leaves
 * out lane l. */
void chunk_mix_mu(chunk z, chunk x);
void chunk_mix_nu(chunk z, chunk x);

void word_shift_up(shared_word z, const shared_word x, unsigned bits);

/* In addition.c. All sums are lane by lane, modulo 2^LANE_BITS. */

/* z = x + y, where y is left refreshed and z may be either. Returns a word whose top four bits
 * are the lanes' carries; the next addition overwrites it. */
const uint32_t *chunk_add(chunk z, chunk x, chunk y);

/* Each lane of z becomes that of the public constant plus the other three lanes of x. */
void chunk_add_others(chunk z, chunk x, const uint32_t constant[CHUNK_WORDS]);

/* In permutation.c. */
void permute(chunk state[4]);
