/* What an authenticated cipher adds to harness/cipher.h.
 *
 * Its cipher.mk sets IS_AEAD, and its parameters.h defines NONCE_BYTES; TAG_WORDS; UNIT_WORDS, the
 * size of a message block; and PART_UNITS, the units that cipher_block holds before a tag.
 *
 * A text is the secret message number (SMN), if there is one, and then the message. One call
 * handles one part of a text. cipher_block holds that part, padded with zeros to whole units, and
 * in the last part the tag. Decryption replaces the tag by a verdict, whose first word is all ones
 * if the tag was right. If not, that part's plaintext is zero. */
#pragma once
#include "harness/simpleserial.h"
#include "parameters.h"

#include <stdbool.h>

#define UNIT_BYTES (4u * UNIT_WORDS)

struct aead_part {
    uint8_t nonce[NONCE_BYTES];
    const uint8_t *ad; /* all of it, readable up to a whole unit */
    unsigned ad_bytes;
    unsigned text_bytes; /* of this part; whole units in all but the last */
    bool is_first, is_last;
    bool has_smn; /* at the start of the first part */
};

extern struct aead_part aead_part;

/* The commands; docs/firmware.md describes them. */
enum status aead_shape(void);
enum status aead_upload(void);
enum status aead_run(void);
enum status aead_download(void);
