/* The hardware random number generator.
 *
 * Whoever finds it faulty calls rng_fault(), which abandons the running command. So no caller
 * checks a return value, and none can go on with a missing mask. */
#pragma once

/* Far beyond the 40 RNG clocks that a word may take. */
#define RNG_POLL_LIMIT 4096

/* The range that rng_period() can tell apart. */
#define RNG_SHORTEST_PERIOD 5
#define RNG_LONGEST_PERIOD  128

#ifndef __ASSEMBLER__
#include <stdint.h>

/* Starts the generator, or restarts it after a fault. */
void rng_start(void);

/* A fresh word, waited for whatever the RNG mode; zero in the masks-off build. */
uint32_t rng_word(void);

/* Faults if the generator is silent or stuck, or has flagged an error since it started. */
void rng_check(void);

/* The fewest cycles after one read by which the next word was ready in every trial; 0 if that is
 * over RNG_LONGEST_PERIOD, or in the masks-off build. */
uint32_t rng_period(void);

/* Supplied by the harness. */
_Noreturn void rng_fault(void);
#endif
