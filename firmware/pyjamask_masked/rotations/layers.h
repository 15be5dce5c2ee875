/* The linear parts in assembly. Each is one pass over the shares, and takes in the S-box's XORs
 * next to it. So the region `sbox` holds the ANDs alone. */
#pragma once
#include "pyjamask.h"

void expand_key(state *round_keys, shared_word *key);

void add_key(state rows, state key);
void add_key_before_sbox(state rows, state key);
void add_key_after_inverse_sbox(state rows, state key);
void mix_rows(state rows);
void unmix_rows(state rows);

#define sbox_head(rows)
#define sbox_tail(rows)
#define inverse_sbox_head(rows)
#define inverse_sbox_tail(rows)
