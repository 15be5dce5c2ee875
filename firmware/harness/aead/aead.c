/* Messages of any length, a part at a time. No command returns plaintext before its tag is
 * verified. */
#include "harness/aead/aead.h"
#include "harness/cipher.h"
#include "harness/commands.h"
#include "harness/operation.h"
#include "harness/words.h"

#define PART_BYTES     (PART_UNITS * UNIT_BYTES)
#define TAG_BYTES      (4u * TAG_WORDS)
#define MAX_AD_BYTES   4096u
#define MAX_TEXT_BYTES (4096u + PART_BYTES) /* with room for an SMN */

_Static_assert(4 * (KEY_WORDS + BLOCK_WORDS) <= PAYLOAD_MAX, "key and part must fit one request");

static uint8_t ad[MAX_AD_BYTES + UNIT_BYTES];
static uint8_t text[MAX_TEXT_BYTES + UNIT_BYTES + TAG_BYTES + DOWNLOAD_BYTES];
static unsigned text_bytes;
static bool is_released;

struct aead_part aead_part;

static unsigned part_words(void)
{
    unsigned units = (aead_part.text_bytes + UNIT_BYTES - 1) / UNIT_BYTES;
    return units * UNIT_WORDS + (aead_part.is_last ? TAG_WORDS : 0);
}

unsigned operation_prepare(void)
{
    aead_part.text_bytes = text_bytes;
    aead_part.is_first = aead_part.is_last = true;
    return text_bytes <= PART_BYTES ? part_words() : 0;
}

static void wipe_text(void)
{
    for (unsigned i = 0; i < sizeof text; i++)
        text[i] = 0;
    is_released = false;
}

enum status aead_shape(void)
{
    uint32_t ad_bytes = read_word(request.data), bytes = read_word(request.data + 4);
    if (ad_bytes > MAX_AD_BYTES || bytes > MAX_TEXT_BYTES)
        return STATUS_BAD_LENGTH;
    wipe_text();
    aead_part.ad = ad;
    aead_part.ad_bytes = ad_bytes;
    aead_part.has_smn = request.subcommand;
    text_bytes = bytes;
    for (unsigned i = 0; i < NONCE_BYTES; i++)
        aead_part.nonce[i] = request.data[8 + i];
    return STATUS_OK;
}

enum status aead_upload(void)
{
    bool is_text = request.subcommand;
    uint32_t at = read_word(request.data), room = is_text ? sizeof text : sizeof ad;
    if (request.length < 4 || at > room || request.length - 4u > room - at)
        return STATUS_BAD_LENGTH;
    for (unsigned i = 4; i < request.length; i++)
        (is_text ? text : ad)[at++] = request.data[i];
    return STATUS_OK;
}

enum status aead_run(void)
{
    bool decrypt = request.subcommand;
    is_released = aead_part.is_last = false;
    uint8_t *bytes = text;
    for (unsigned done = 0; !aead_part.is_last; done += PART_BYTES) {
        aead_part.is_first = done == 0;
        aead_part.is_last = text_bytes - done <= PART_BYTES;
        aead_part.text_bytes = aead_part.is_last ? text_bytes - done : PART_BYTES;
        take_shared(cipher_block, part_words(), bytes);
        operation_run(decrypt, false);
        for (unsigned i = 0; i < part_words(); i++)
            bytes = write_word(bytes, join(cipher_block[i]));
    }
    is_released = !decrypt || read_word(bytes - TAG_BYTES) == UINT32_MAX;
    if (is_released)
        return STATUS_OK;
    wipe_text();
    return STATUS_WRONG_TAG;
}

enum status aead_download(void)
{
    uint32_t at = read_word(request.data);
    if (!is_released)
        return STATUS_WRONG_TAG;
    if (at > sizeof text - DOWNLOAD_BYTES)
        return STATUS_BAD_LENGTH;
    while (reply.length < DOWNLOAD_BYTES)
        reply.data[reply.length++] = text[at++];
    return STATUS_OK;
}
