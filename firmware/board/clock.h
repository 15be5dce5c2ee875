#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Runs the core from the scope's clock and starts the PLL, which only the RNG uses.
 * Without that clock the core stays on its internal one, so that it can still say so. */
void clock_init(void);

bool clock_is_external(void);
uint32_t clock_hertz(void);
