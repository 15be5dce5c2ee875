/* One run of the cipher between the first and the last marker. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* The trigger will be high from marker `first` to marker `last`; the first of a run is 0. */
void operation_choose_region(uint32_t first, uint32_t last);

/* Readies runs on whole inputs, and returns the words of cipher_block that one takes: all of them
 * for a block cipher, and 0 for an AEAD's message that is too long for one run. */
unsigned operation_prepare(void);

/* Runs the cipher on cipher_key and cipher_block. With `stop_early` it may end once the region
 * is over. */
void operation_run(bool decrypt, bool stop_early);

/* The cycles of the last run's region `all`, by the DWT counter. */
uint32_t operation_cycles(void);

/* In harness/scrub.S. */
void call_scrubbed(void (*function)(void));
