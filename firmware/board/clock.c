#include "board/clock.h"
#include "board/registers.h"

#define INTERNAL_HERTZ 16000000u

/* The RNG gets the fastest clock that it may have, since the fast mode does not wait for it. That
 * is 48 MHz, less the 2% by which the host lets the scope's clock be off. At 7.37 MHz, M = 4 and
 * N = 127 give 46.8 MHz, so a word of up to 42 RNG clocks takes 7 cycles. */
#define RNG_HERTZ 47000000ull
#define PLL_M     ((EXTERNAL_HERTZ + 1999999u) / 2000000u)
#define PLL_Q     5u
#define PLL_N     ((uint32_t)(RNG_HERTZ * PLL_Q * PLL_M / EXTERNAL_HERTZ))

#define PLL_FIELDS     0x0F437FFFu
#define PLL_SOURCE_HSE BIT(22)

#define START_POLLS 100000u

static bool becomes_set(volatile uint32_t *reg, uint32_t bit)
{
    for (uint32_t polls = 0; polls < START_POLLS; polls++)
        if (*reg & bit)
            return true;
    return false;
}

void clock_init(void)
{
    /* No wait states, prefetch or caches: each would make timing depend on history. */
    FLASH_ACR = 0;

    DEMCR |= DEMCR_TRCENA;
    DWT_CTRL |= DWT_CTRL_CYCCNTENA;

    RCC_CR |= RCC_CR_HSEBYP;
    RCC_CR |= RCC_CR_HSEON;
    if (!becomes_set(&RCC_CR, RCC_CR_HSERDY))
        return;
    set_field(&RCC_CFGR, 2, 0, RCC_CFGR_SW_HSE);
    if (!becomes_set(&RCC_CFGR, RCC_CFGR_SWS_HSE))
        return;

    /* P = 4 keeps the unused main output within its limit. */
    RCC_PLLCFGR = (RCC_PLLCFGR & ~PLL_FIELDS) | PLL_M | PLL_N << 6 | 1u << 16 | PLL_SOURCE_HSE
                  | PLL_Q << 24;
    RCC_CR |= RCC_CR_PLLON;
    /* A PLL that does not lock shows later, as an RNG fault. */
    (void)becomes_set(&RCC_CR, RCC_CR_PLLRDY);
}

bool clock_is_external(void)
{
    return RCC_CFGR & RCC_CFGR_SWS_HSE;
}

uint32_t clock_hertz(void)
{
    return clock_is_external() ? EXTERNAL_HERTZ : INTERNAL_HERTZ;
}
