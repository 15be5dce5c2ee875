/* LANE_BITS is the paper's word size. */
#pragma once

#if SHARES > 32
#error "pi-Cipher takes 32 shares at most"
#endif

#define KEY_WORDS   (KEY_BITS / 32)
#define CHUNK_WORDS (LANE_BITS / 8)

/* See harness/aead/aead.h. */
#define UNIT_WORDS  (2 * CHUNK_WORDS)
#define TAG_WORDS   UNIT_WORDS
#define NONCE_BYTES (LANE_BITS == 16 ? 4 : 16)
#define PART_UNITS  (LANE_BITS == 64 ? 2 : 4)
#define BLOCK_WORDS (PART_UNITS * UNIT_WORDS + TAG_WORDS)
