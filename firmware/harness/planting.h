/* Planting shares, for the plan equal-vs-independent. Only a build with PLANTING can do it. */
#pragma once
#include "harness/simpleserial.h"

#include <stdint.h>

/* The bits of a run's kind. */
enum {
    PLANT_AT_MARKER = 1,  /* new values in all of a cipher's shared words, where the region starts */
    PLANT_ARGUMENTS = 2,  /* new shares of the same values, in the arguments of a user's function */
    PLANT_EQUAL = 4,      /* all shares of a word are the same */
    PLANT_ZERO_VALUE = 8, /* at a marker: the words share zero, as equal shares of an even count do */
};

/* The emulated bench writes the first of `kinds`. */
extern struct planting {
    uint8_t kinds[PAYLOAD_MAX]; /* of the next runs */
    uint8_t count, taken;
    uint8_t kind; /* of this run */
    /* While a run waits for its marker: the region's true length, and the seed of the values. */
    uint32_t region_length, seed;
} planting;

static inline void planting_take_kind(void)
{
    planting.kind = planting.taken < planting.count ? planting.kinds[planting.taken++] : 0;
}

enum status planting_command(void);

/* Before a run, once its region is set. */
void planting_prepare(void);

/* The argument's shares follow each other, and each has `bytes` bytes. */
void planting_share_argument(uint8_t *argument, unsigned bytes, unsigned shares);
