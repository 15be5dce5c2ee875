/* Sixteen S-boxes on key XOR input. An entry has one byte, or two if BLOCK_WORDS is 8. */
#include "harness/cipher.h"
#include "harness/region.h"
#include "masking/slices.h"

shared_word cipher_key[KEY_WORDS], cipher_block[BLOCK_WORDS];

void sbox_layer(shared_word *rows);

/* Between sliced words that each mix the high and low bytes of eight entries, and words 0 to 3 for
 * all high bytes with words 4 to 7 for all low ones. It undoes itself. */
static void sort_bytes(void)
{
    for (shared_word *low = cipher_block + 4; low < cipher_block + BLOCK_WORDS; low++) {
        masked_add_bits(low[-4], *low, 4, 0x0f0f0f0f);
        masked_add_bits(*low, low[-4], 28, 0xf0f0f0f0);
        masked_add_bits(low[-4], *low, 4, 0x0f0f0f0f);
    }
}

void cipher_encrypt(void)
{
    REGION("keyschedule");
    for (unsigned word = 0; word < KEY_WORDS; word++)
        masked_refresh(cipher_key[word]);
    REGION("round# .addkey");
    for (unsigned word = 0; word < BLOCK_WORDS; word += 4) {
        masked_add_rows(cipher_block + word, cipher_block + word, cipher_key + word);
        masked_slice_bytes(cipher_block + word, cipher_block + word);
    }
    sort_bytes();
    REGION(".sbox");
    sbox_layer(cipher_block);
    REGION(".linear");
    sort_bytes();
    for (unsigned word = 0; word < BLOCK_WORDS; word += 4)
        masked_unslice_bytes(cipher_block + word, cipher_block + word);
}

/* A table need not have an inverse. masklab refuses to decrypt, and another host gets zeros. */
void cipher_decrypt(void)
{
    for (unsigned word = 0; word < BLOCK_WORDS; word++)
        masked_clear(cipher_block[word]);
}
