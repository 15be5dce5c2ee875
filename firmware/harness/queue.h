/* Inputs that wait, already shared, to be run in batches.
 *
 * The host loads all of them before the first trigger and asks for the outputs after the last.
 * In between no input or output is on the device in the clear. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct batch {
    uint32_t count;   /* the next entries */
    uint32_t fillers; /* further runs on no input, for a scope that waits until it is full */
    bool decrypt;
    bool stop_early; /* all but the last entry end after the region, and their outputs are zero */
};

/* An entry is a block, or else a key and a block. */
void queue_clear(bool with_keys);
bool queue_has_keys(void);

/* Shares whole entries and wipes their bytes. False if they are not whole or do not fit. */
bool queue_add(uint8_t *bytes, unsigned length);

/* False if fewer entries wait. */
bool queue_run(struct batch batch);

/* The CRC-32 of the outputs so far, as zlib computes it. */
uint32_t queue_output_crc(void);
