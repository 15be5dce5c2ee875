#pragma once

#define KEY_WORDS   (KEY_BITS / 32)
#define BLOCK_WORDS (BLOCK_BITS / 32)

#define TWEAKEY_ARRAYS (KEY_BITS / BLOCK_BITS)

#if BLOCK_BITS == 64
#define ROUNDS (28 + 4 * TWEAKEY_ARRAYS)
#define TWO_ROWS /* for masking/pass.inc */
#else
#define ROUNDS (32 + 8 * TWEAKEY_ARRAYS)
#endif
