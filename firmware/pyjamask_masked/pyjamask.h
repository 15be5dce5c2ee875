/* Masked Pyjamask-96 and Pyjamask-128: ROWS is 3 or 4. */
#pragma once

#define ROUNDS 14

#ifndef __ASSEMBLER__
#include "masking/masking.h"

typedef shared_word state[ROWS];

/* Refreshes cipher_key and expands it. */
void pyjamask_key_schedule(void);

void pyjamask_encrypt(state rows);
void pyjamask_decrypt(state rows);
#endif
