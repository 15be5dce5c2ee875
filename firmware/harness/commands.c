#include "harness/commands.h"
#include "board/clock.h"
#include "board/rng.h"
#include "board/trigger.h"
#include "harness/cipher.h"
#include "harness/operation.h"
#include "harness/planting.h"
#include "harness/queue.h"
#include "harness/words.h"
#ifdef AEAD
#include "harness/aead/aead.h"
#endif

#define PROTOCOL_VERSION 3 /* SimpleSerial 2.1 */
#define KEY_BYTES        (4u * KEY_WORDS)

/* Command 1 takes these as subcommand bits. The host library sends `p` as 1 and `k` as 2. */
enum { CIPHER_COMMAND = 1, DO_ENCRYPT = 1, DO_SET_KEY = 2, DO_DECRYPT = 4 };

struct request request;
struct reply reply;

static bool has_key;
static void *fault_return[5];

static void reply_byte(uint8_t byte)
{
    reply.data[reply.length++] = byte;
}

static void reply_word(uint32_t word)
{
    write_word(reply.data + reply.length, word);
    reply.length += 4;
}

static enum status run_cipher(void)
{
    bool set_key = request.subcommand & DO_SET_KEY;
    unsigned direction = request.subcommand & ~(unsigned)DO_SET_KEY;
    if (direction == 0 ? !set_key : direction != DO_ENCRYPT && direction != DO_DECRYPT)
        return STATUS_UNKNOWN_COMMAND;
    unsigned words = direction ? operation_prepare() : 0;
    if (request.length != (set_key ? KEY_BYTES : 0) + 4 * words || (direction && !words))
        return STATUS_BAD_LENGTH;
    if (!set_key && !has_key)
        return STATUS_NO_KEY;

    rng_check();
    uint8_t *data = request.data;
    if (set_key) {
        data = take_shared(cipher_key, KEY_WORDS, data);
        has_key = true;
    }
    if (direction) {
        take_shared(cipher_block, words, data);
        planting_take_kind();
        operation_run(direction == DO_DECRYPT, false);
        for (unsigned i = 0; i < words; i++)
            reply_word(join(cipher_block[i]));
    }
    return STATUS_OK;
}

static enum status load_queue(void)
{
    enum { FIRST = 1, WITH_KEYS = 2 };
    if (request.subcommand & FIRST)
        queue_clear(request.subcommand & WITH_KEYS);
    rng_check();
    return queue_add(request.data, request.length) ? STATUS_OK : STATUS_BAD_LENGTH;
}

static enum status run_batch(void)
{
    enum { DECRYPT = 1, STOP_EARLY = 2 };
    if (!has_key && !queue_has_keys())
        return STATUS_NO_KEY;
    has_key &= !queue_has_keys();
    struct batch batch = {read_word(request.data), read_word(request.data + 4),
                          request.subcommand & DECRYPT, request.subcommand & STOP_EARLY};
    return queue_run(batch) ? STATUS_OK : STATUS_QUEUE_SHORT;
}

static enum status tell_outputs(void)
{
    reply_word(queue_output_crc());
    return STATUS_OK;
}

static enum status tell_rng_period(void)
{
    reply_word(rng_period());
    return STATUS_OK;
}

static enum status choose_region(void)
{
    operation_choose_region(read_word(request.data), read_word(request.data + 4));
    return STATUS_OK;
}

static enum status tell_cycles(void)
{
    reply_word(operation_cycles());
    return STATUS_OK;
}

static enum status tell_identity(void)
{
    reply_byte(clock_is_external());
    for (const char *letter = build_id; *letter; letter++)
        reply_byte((uint8_t)*letter);
    return STATUS_OK;
}

static enum status tell_version(void)
{
    reply_byte(PROTOCOL_VERSION);
    return STATUS_OK;
}

#ifdef AEAD
static enum status run_message(void)
{
    return has_key ? aead_run() : STATUS_NO_KEY;
}
#endif

#ifdef HAS_HOST_SHARES
/* Both start with the place of their first byte. */
static enum status write_inputs(void)
{
    if (request.length < 4)
        return STATUS_BAD_LENGTH;
    for (uint32_t i = 4, at = read_word(request.data); i < request.length; i++) {
        uint8_t *byte = cipher_input_byte(at++);
        if (!byte)
            return STATUS_BAD_LENGTH;
        *byte = request.data[i];
    }
    return STATUS_OK;
}

static enum status tell_shared_outputs(void)
{
    enum { MOST = 96 }; /* any scope's buffer holds such a reply */
    const uint8_t *byte;
    for (uint32_t at = read_word(request.data); reply.length < MOST; at++) {
        if (!(byte = cipher_output_byte(at)))
            break;
        reply_byte(*byte);
    }
    return STATUS_OK;
}
#endif

static enum status tell_commands(void);

enum { ANY_LENGTH = 255 };

static const struct command {
    uint8_t letter, length;
    enum status (*run)(void);
} commands[] = {
    {'v', 0, tell_version},
    {'w', 0, tell_commands},
    {CIPHER_COMMAND, ANY_LENGTH, run_cipher},
    {'t', 8, choose_region},
    {'l', ANY_LENGTH, load_queue},
    {'b', 8, run_batch},
    {'o', 0, tell_outputs},
    {'g', 0, tell_rng_period},
    {'m', ANY_LENGTH, profiling_command},
    {'q', ANY_LENGTH, planting_command},
    {'c', 0, tell_cycles},
    {'i', 0, tell_identity},
#ifdef HAS_HOST_SHARES
    {'x', ANY_LENGTH, write_inputs},
    {'y', 4, tell_shared_outputs},
#endif
#ifdef AEAD
    {'s', 8 + NONCE_BYTES, aead_shape},
    {'u', ANY_LENGTH, aead_upload},
    {'a', 0, run_message},
    {'d', 4, aead_download},
#endif
};

#define COMMAND_COUNT (sizeof commands / sizeof *commands)

static enum status tell_commands(void)
{
    for (unsigned i = 0; i < COMMAND_COUNT; i++)
        reply_byte(commands[i].letter);
    return STATUS_OK;
}

__attribute__((noinline)) static enum status dispatch(void)
{
    for (const struct command *command = commands; command < commands + COMMAND_COUNT; command++) {
        if (command->letter != request.command)
            continue;
        if (command->length != ANY_LENGTH && command->length != request.length)
            return STATUS_BAD_LENGTH;
        return command->run();
    }
    return STATUS_UNKNOWN_COMMAND;
}

_Noreturn void rng_fault(void)
{
    __builtin_longjmp(fault_return, 1);
}

void handle_request(void)
{
    reply.length = 0;
    if (__builtin_setjmp(fault_return) == 0) {
        reply.status = dispatch();
        return;
    }
    /* The key's shares may be half refreshed, or refreshed with words that were not random. */
    has_key = false;
    queue_clear(false);
    planting.kind = planting.count = 0;
    trigger_low();
    rng_start();
    reply.length = 0;
    reply.status = STATUS_RNG_FAULT;
}
