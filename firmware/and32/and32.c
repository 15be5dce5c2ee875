/* One masked AND and nothing else: the operands are laid out before the first marker. */
#include "harness/cipher.h"
#include "harness/region.h"

shared_word cipher_key[KEY_WORDS], cipher_block[BLOCK_WORDS];

enum { C, A, B };
static shared_word rows[3];

static void copy(shared_word to, const shared_word from)
{
    masked_clear(to);
    masked_add_bits(to, from, 0, UINT32_MAX);
}

void cipher_before(void)
{
    masked_refresh(cipher_key[0]);
    copy(rows[A], cipher_key[0]);
    copy(rows[B], cipher_block[0]);
    /* A sharing of zero, but not zero shares: in a cipher the sum starts as a masked value. */
    masked_clear(rows[C]);
    masked_refresh(rows[C]);
}

void cipher_encrypt(void)
{
    REGION("and#");
    MASKED_AND_XOR_ROWS(rows, 0, 1, 2);
}

void cipher_decrypt(void) {}

void cipher_after(void)
{
    copy(cipher_block[0], rows[C]);
}
