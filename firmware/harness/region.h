/* Region markers.
 *
 * Markers are numbered as they run. The host chooses a region by two of those numbers, and the
 * trigger is high between them. A marker runs the same instructions whether it is chosen or not.
 *
 * A label says which regions begin at the marker. Leading dots give the depth, and a region ends
 * where another begins at its depth or above. `#` counts from 1 within the parent, and dots with
 * no name only end a region:
 *
 *     "round# .addkey"   round3 and round3.addkey begin
 *     "..and#"           round3.and2 begins, within round3.sbox
 *     ".."               round3.and2 ends, round3.sbox goes on
 *     "/block#"          block2 begins: a call of the cipher, whose regions are block2.round1 and
 *                        so on. Those of block1 also go by their plain names.
 *
 * Its comparison overflows only if harness/planting.c wants shares planted there. The marker then
 * calls that, and starts again.
 */
#pragma once
#include "board/registers.h"

#include <stdint.h>

struct region {
    uint32_t position; /* markers since the region's first; negative before it */
    uint32_t length;   /* in markers */
    volatile uint32_t *trigger_port;
};

/* The linker script puts it at the start of RAM, whose address takes one instruction to load. */
extern struct region region;

#define REGION(label)                                                                              \
    __asm__ volatile("0:\tmov.w r0, #0x20000000\n\t"                                               \
                     "ldm r0, {r1, r2, r3}\n\t"                                                    \
                     "adds r1, #1\n\t"                                                             \
                     "str r1, [r0]\n\t"                                                            \
                     "cmp r1, r2\n\t"                                                              \
                     "bvs.w 2f\n\t"                                                                \
                     "sbcs r1, r1\n\t"                                                             \
                     "and r1, r1, %[pin]\n"                                                        \
                     "1:\tstr r1, [r3]\n\t"                                                        \
                     ".pushsection .regions, \"\", %%progbits\n\t"                                 \
                     ".4byte 1b\n\t"                                                               \
                     ".asciz \"" label "\"\n\t"                                                    \
                     ".popsection\n\t"                                                             \
                     ".pushsection .last.marker.%=, \"ax\", %%progbits\n"                          \
                     "2:\tpush {r12, lr}\n\t"                                                      \
                     "bl planting_at_marker\n\t"                                                   \
                     "pop {r12, lr}\n\t"                                                           \
                     "b.w 0b\n\t"                                                                  \
                     ".popsection"                                                                 \
                     :                                                                             \
                     : [pin] "i"(BIT(TRIGGER_PIN))                                                 \
                     : "r0", "r1", "r2", "r3", "cc", "memory")

/* True if the host wants no more than the region, and the region is over. A cipher asks once a
 * round and then returns early, leaving no valid output. */
extern uint32_t region_stop_position;

static inline int region_says_stop(void)
{
    return (int32_t)region.position >= (int32_t)region_stop_position;
}
