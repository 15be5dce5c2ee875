/* Sixteen bytes in four shared words. `to` may be the same as `from`. */
#pragma once
#include "masking/masking.h"

/* Bit k of every byte goes to word k % 4: to its low half if k < 4, or else its high half. Within
 * a half, byte b of word w lands at bit 4 (3 - b) + w, where byte 0 is the most significant. */
void masked_slice_bytes(shared_word *to, shared_word *from);
void masked_unslice_bytes(shared_word *to, shared_word *from);

/* to = from ^ other. */
void masked_add_rows(shared_word *to, shared_word *from, shared_word *other);
