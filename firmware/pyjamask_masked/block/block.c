/* The bare block cipher, with its key schedule. */
#include "harness/cipher.h"
#include "pyjamask.h"

shared_word cipher_block[BLOCK_WORDS];

void cipher_encrypt(void)
{
    pyjamask_key_schedule();
    pyjamask_encrypt(cipher_block);
}

void cipher_decrypt(void)
{
    pyjamask_key_schedule();
    pyjamask_decrypt(cipher_block);
}
