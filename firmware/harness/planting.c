/* In an ordinary build these functions are empty. They lie in the last section of flash, so both
 * builds trace the same instructions at the same addresses.
 *
 * The work takes the same time for either group, and the core is scrubbed after it. */
#include "harness/planting.h"
#include "board/rng.h"
#include "harness/cipher.h"
#include "harness/commands.h"
#include "harness/operation.h"
#include "harness/region.h"

#define LAST __attribute__((section(".last.planting")))

struct planting planting;

void planting_at_marker(void);

#ifdef PLANTING

extern shared_word shares_start[], shares_end[];

LAST enum status planting_command(void)
{
    for (unsigned run = 0; run < request.length; run++)
        planting.kinds[run] = request.data[run];
    planting.count = request.length;
    planting.taken = 0;
    return STATUS_OK;
}

LAST void planting_prepare(void)
{
    if (planting.kind & PLANT_AT_MARKER) {
        planting.region_length = region.length;
        planting.seed = join(cipher_key[0]);
        /* Positions before the region are negative, so its first marker is the first to overflow. */
        region.length = 1u << 31;
    }
}

/* All ones if the run's kind has the bit. The compiler must not turn it into a branch. */
static inline __attribute__((always_inline)) uint32_t mask_of(uint32_t bit)
{
    uint32_t mask = -(uint32_t)((planting.kind & bit) / bit);
    __asm__("" : "+r"(mask));
    return mask;
}

/* The values come from the key and not from the RNG, so that the output can be checked against a
 * run with other masks. The constants are those of MurmurHash3's last step. */
static inline __attribute__((always_inline)) uint32_t drawn_value(uint32_t number)
{
    uint32_t value = number;
    for (unsigned round = 0; round < 2; round++) {
        value += planting.seed;
        value = (value ^ value >> 16) * 0x85ebca6bu;
        value = (value ^ value >> 13) * 0xc2b2ae35u;
    }
    return value ^ value >> 16;
}

LAST __attribute__((noinline)) static void plant_all_words(void)
{
    uint32_t is_equal = mask_of(PLANT_EQUAL), is_zero = mask_of(PLANT_ZERO_VALUE);
    for (shared_word *word = shares_start; word < shares_end; word++) {
        uint32_t value = drawn_value((uint32_t)word), first = value & ~is_zero;
        for (unsigned share = 1; share < SHARES; share++) {
            (*word)[share] = (value & is_equal) | (rng_word() & ~is_equal);
            first ^= (*word)[share];
        }
        (*word)[0] = first;
    }
}

/* The host looks at the planted words when a run comes here. */
LAST void planting_done(void) {}

LAST void planting_at_marker(void)
{
    plant_all_words();
    region.position--;
    region.length = planting.region_length;
    call_scrubbed(planting_done);
}

/* An even count of equal shares needs the value zero, which the host sees to. */
LAST void planting_share_argument(uint8_t *argument, unsigned bytes, unsigned shares)
{
    if (!(planting.kind & PLANT_ARGUMENTS))
        return;
    uint32_t is_equal = mask_of(PLANT_EQUAL);
    for (uint8_t *first = argument; first < argument + bytes; first++) {
        uint32_t value = 0;
        for (unsigned share = 0; share < shares; share++)
            value ^= first[share * bytes];
        uint32_t common = shares % 2 ? value : rng_word();
        for (unsigned share = 1; share < shares; share++) {
            uint8_t *byte = first + share * bytes;
            *byte = (uint8_t)((common & is_equal) | (*byte & ~is_equal));
            value ^= *byte;
        }
        *first = (uint8_t)value;
    }
}

#else

LAST enum status planting_command(void)
{
    return STATUS_UNKNOWN_COMMAND;
}

LAST void planting_prepare(void) {}

LAST void planting_at_marker(void) {}

LAST void planting_share_argument(uint8_t *argument, unsigned bytes, unsigned shares)
{
    (void)argument, (void)bytes, (void)shares;
}

#endif
