/* The tag's comparison, under masks. It is a header so that it counts as the cipher's code. */
#pragma once
#include "harness/cipher.h"
#include "harness/region.h"

/* x &= y rotated right. The two may be the same word. */
static void and_into(shared_word x, const shared_word y, unsigned rotation)
{
    static shared_word rows[3];
    for (unsigned row = 0; row < 3; row++)
        masked_clear(rows[row]);
    masked_add_bits(rows[0], x, 0, UINT32_MAX);
    masked_add_bits(rows[1], y, rotation, UINT32_MAX);
    masked_refresh_sni(rows[1]);
    REGION("..and#");
    MASKED_AND_XOR_ROWS(rows, 2, 0, 1);
    masked_clear(x);
    masked_add_bits(x, rows[2], 0, UINT32_MAX);
}

/* In cipher_block, the text is followed by the XOR of the given tag and the right one. That
 * becomes the verdict of aead.h, which gates the text while both are still shared. */
static void verify_tag(unsigned text_words)
{
    REGION("/verify compare .words");
    shared_word *tag = cipher_block + text_words;
    masked_add_public(tag[0], UINT32_MAX);
    for (unsigned i = 1; i < TAG_WORDS; i++) {
        masked_add_public(tag[i], UINT32_MAX);
        and_into(tag[0], tag[i], 0);
        masked_clear(tag[i]);
    }
    REGION(".bits");
    for (unsigned rotation = 16; rotation; rotation /= 2)
        and_into(tag[0], tag[0], rotation);
    REGION("release .words");
    for (unsigned i = 0; i < text_words; i++)
        and_into(cipher_block[i], tag[0], 0);
}
