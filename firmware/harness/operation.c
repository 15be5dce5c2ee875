#include "harness/operation.h"
#include "board/rng.h"
#include "board/trigger.h"
#include "harness/cipher.h"
#include "harness/region.h"

struct region region;
uint32_t region_stop_position;

/* Until the host chooses, the region is `all`, as a plain SimpleSerial script expects. */
static uint32_t first_marker = 0, last_marker = INT32_MAX;

void call_scrubbed(void (*function)(void));

void operation_choose_region(uint32_t first, uint32_t last)
{
    first_marker = first;
    last_marker = last;
}

static void traced_encrypt(void)
{
    REGION("");
    cipher_encrypt();
    REGION("");
    trigger_low();
}

static void traced_decrypt(void)
{
    REGION("");
    cipher_decrypt();
    REGION("");
    trigger_low();
}

uint32_t operation_run(bool decrypt, bool stop_early)
{
    region.position = -first_marker - 1;
    region.length = last_marker - first_marker;
    region.trigger_port = &REGISTER(GPIOA_ODR_ADDRESS);
    region_stop_position = stop_early ? region.length : INT32_MAX;

    rng_check();
    uint32_t start = DWT_CYCCNT;
    call_scrubbed(decrypt ? traced_decrypt : traced_encrypt);
    uint32_t cycles = DWT_CYCCNT - start;
    /* The fast RNG mode reads blindly, so this is where it learns of a fault. */
    rng_check();
    return cycles;
}
