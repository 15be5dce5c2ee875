#include "harness/operation.h"
#include "board/rng.h"
#include "board/trigger.h"
#include "harness/cipher.h"
#include "harness/planting.h"
#include "harness/region.h"

uint32_t region_stop_position;

/* Until the host chooses, the region is `all`, as a plain SimpleSerial script expects. */
static uint32_t first_marker = 0, last_marker = INT32_MAX;
static uint32_t cycles;

#ifndef AEAD
unsigned operation_prepare(void)
{
    return BLOCK_WORDS;
}
#endif

void operation_choose_region(uint32_t first, uint32_t last)
{
    first_marker = first;
    last_marker = last;
}

/* The counter is read right behind both markers, so that it counts exactly the region `all`. */
static inline __attribute__((always_inline)) void traced(void (*cipher)(void))
{
    volatile uint32_t *counter = &DWT_CYCCNT;
    __asm__ volatile("" : "+r"(counter));
    REGION("");
    uint32_t start = *counter;
    cipher();
    REGION("");
    cycles = *counter - start;
    trigger_low();
}

static void traced_encrypt(void)
{
    traced(cipher_encrypt);
}

static void traced_decrypt(void)
{
    traced(cipher_decrypt);
}

void operation_run(bool decrypt, bool stop_early)
{
    region.position = -first_marker - 1;
    region.length = last_marker - first_marker;
    region.trigger_port = &REGISTER(GPIOA_ODR_ADDRESS);
    region_stop_position = stop_early ? region.length : INT32_MAX;
    planting_prepare();

    rng_check();
#ifdef HAS_SURROUNDINGS
    cipher_before();
#endif
    call_scrubbed(decrypt ? traced_decrypt : traced_encrypt);
#ifdef HAS_SURROUNDINGS
    cipher_after();
#endif
    planting.kind = 0;
    /* The fast RNG mode reads blindly, so this is where it learns of a fault. */
    rng_check();
}

uint32_t operation_cycles(void)
{
    return cycles;
}
