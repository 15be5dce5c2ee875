#pragma once

#define KEY_WORDS   4
#define BLOCK_WORDS (BLOCK_BITS / 32)
#define ROUNDS      14
