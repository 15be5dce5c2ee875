#include "harness/queue.h"
#include "harness/cipher.h"
#include "harness/operation.h"
#include "harness/planting.h"
#include "harness/words.h"

#define QUEUE_BYTES      (32u * 1024)
#define CRC32_POLYNOMIAL 0xEDB88320u

/* An entry's block comes last, and its output replaces it. The host reads this symbol's size. */
shared_word queue[QUEUE_BYTES / sizeof(shared_word)];

/* In shared words. */
static unsigned key_words, block_words, loaded, done;

void queue_clear(bool with_keys)
{
    key_words = with_keys ? KEY_WORDS : 0;
    block_words = operation_prepare();
    loaded = done = 0;
}

bool queue_has_keys(void)
{
    return key_words != 0;
}

bool queue_add(uint8_t *bytes, unsigned length)
{
    unsigned words = length / 4;
    if (!block_words || length % (4 * (key_words + block_words))
        || loaded + words > sizeof queue / sizeof *queue)
        return false;
    take_shared(queue + loaded, words, bytes);
    loaded += words;
    return true;
}

/* Share by share, and volatile to keep that order: two shares of a word never follow each other
 * on a bus, so close to the trigger. */
static void copy_shares(volatile shared_word *to, volatile shared_word *from, unsigned words,
                        uint32_t kept_bits)
{
    for (unsigned i = 0; i < SHARES; i++)
        for (unsigned word = 0; word < words; word++)
            to[word][i] = from[word][i] & kept_bits;
}

bool queue_run(struct batch batch)
{
    if (!block_words || block_words != operation_prepare()
        || batch.count > (loaded - done) / (key_words + block_words))
        return false;
    for (; batch.count; batch.count--, done += key_words + block_words) {
        shared_word *block = queue + done + key_words;
        bool stop_early = batch.stop_early && batch.count > 1;
        copy_shares(cipher_key, queue + done, key_words, UINT32_MAX);
        copy_shares(cipher_block, block, block_words, UINT32_MAX);
        planting_take_kind();
        operation_run(batch.decrypt, stop_early);
        copy_shares(block, cipher_block, block_words, stop_early ? 0 : UINT32_MAX);
    }
    while (batch.fillers--)
        operation_run(batch.decrypt, true);
    return true;
}

uint32_t queue_output_crc(void)
{
    uint32_t crc = UINT32_MAX;
    for (unsigned at = 0; at < done; at++) {
        if (at % (key_words + block_words) < key_words)
            continue;
        crc ^= __builtin_bswap32(join(queue[at]));
        for (unsigned bit = 0; bit < 32; bit++)
            crc = crc >> 1 ^ (CRC32_POLYNOMIAL & -(crc & 1));
    }
    return ~crc;
}
