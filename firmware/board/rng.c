#include "board/rng.h"
#include "board/registers.h"

void rng_start(void)
{
    /* Users' code may read the generator itself, even with our masks off. */
#if !defined(RNG_MODE_off) || defined(USERS_CODE)
    enable_clock(&RCC_AHB2ENR, RCC_AHB2ENR_RNG);
    RNG_CR = 0;
    RNG_SR = 0;
    RNG_CR = RNG_CR_RNGEN;
#endif
}

#ifdef RNG_MODE_off

void rng_check(void) {}

uint32_t rng_word(void)
{
    return 0;
}

uint32_t rng_period(void)
{
    return 0;
}

#else

/* The error flags are sticky, so any status but "ready" alone means waiting or failure. */
static inline void wait_for_word(void)
{
    for (uint32_t polls = 0; RNG_SR != RNG_SR_DRDY; polls++)
        if (polls == RNG_POLL_LIMIT)
            rng_fault();
}

uint32_t rng_word(void)
{
    wait_for_word();
    return RNG_DR;
}

/* Three equal words, not two: a sound generator repeats a word once in 2^32, which a long
 * campaign would meet. The first word after a start is spent here too, as ST asks. */
void rng_check(void)
{
    uint32_t first = rng_word(), second = rng_word(), third = rng_word();
    uint32_t differences = (first ^ second) | (first ^ third);
    if (differences == 0)
        rng_fault();
}

uint32_t rng_status_after(uint32_t cycles);

uint32_t rng_period(void)
{
    enum { TRIALS = 1000 };
    uint32_t period = RNG_SHORTEST_PERIOD;
    for (unsigned passed = 0; passed < TRIALS && period <= RNG_LONGEST_PERIOD; passed++) {
        wait_for_word();
        if (rng_status_after(period) != RNG_SR_DRDY) {
            period++;
            passed = 0;
        }
    }
    return period <= RNG_LONGEST_PERIOD ? period : 0;
}

#endif
