/* The one interface that a cipher implements.
 *
 * Its folder holds a cipher.mk, a parameters.h that defines KEY_WORDS and BLOCK_WORDS, and the
 * definitions below. Words are the big-endian words of the key and of the block. The harness
 * shares the inputs and joins the output: a cipher sees shares only. */
#pragma once
#include "masking/masking.h"
#include "parameters.h"

/* Every variable of a cipher is made of shared words, or else has this mark. */
#define PUBLIC_VARIABLE __attribute__((section(".bss.public")))

/* Kept between calls. The cipher refreshes it in each. */
extern shared_word cipher_key[KEY_WORDS];

/* The input before a call and the output after it. */
extern shared_word cipher_block[BLOCK_WORDS];

void cipher_encrypt(void);
void cipher_decrypt(void);

/* Under HAS_SURROUNDINGS these run before the first marker and after the last. */
void cipher_before(void);
void cipher_after(void);

/* Under HAS_HOST_SHARES: a byte of the inputs or of the outputs, or null past their end. */
uint8_t *cipher_input_byte(uint32_t at);
uint8_t *cipher_output_byte(uint32_t at);
