#pragma once

#define KEY_WORDS 4

/* See harness/aead/aead.h. */
#define UNIT_WORDS  ROWS
#define TAG_WORDS   ROWS
#define NONCE_BYTES (4 * ROWS - 4)
#define PART_UNITS  4
#define BLOCK_WORDS (PART_UNITS * UNIT_WORDS + TAG_WORDS)
