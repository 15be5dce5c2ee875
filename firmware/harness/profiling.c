/* The command that reveals masks. Only a build with PROFILING has it.
 *
 * All that differs between the two builds lies in the last section of flash. So both run the same
 * instructions at the same addresses, and templates learnt on one hold for the other. */
#include "harness/cipher.h"
#include "harness/commands.h"
#include "harness/operation.h"
#include "harness/words.h"

__attribute__((section(".last.name"))) const char build_id[] = BUILD_ID;

__attribute__((section(".last.code"))) enum status profiling_command(void)
{
#ifdef PROFILING
    enum { RUN, REVEAL };
    if (request.subcommand == RUN && request.length == 4 * (KEY_WORDS + BLOCK_WORDS)) {
        uint8_t *bytes = request.data;
        for (unsigned i = 0; i < KEY_WORDS + BLOCK_WORDS; i++, bytes += 4) {
            share(i < KEY_WORDS ? cipher_key[i] : cipher_block[i - KEY_WORDS], read_word(bytes));
            write_word(bytes, 0);
        }
        operation_run(false, true);
        return STATUS_OK;
    }
    if (request.subcommand != REVEAL || request.length != 4)
        return STATUS_BAD_LENGTH;
    for (uint32_t at = read_word(request.data);
         at < sizeof cipher_block && reply.length < DOWNLOAD_BYTES; at++)
        reply.data[reply.length++] = ((const uint8_t *)cipher_block)[at];
    return STATUS_OK;
#else
    return STATUS_UNKNOWN_COMMAND;
#endif
}
