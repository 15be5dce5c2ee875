#pragma once

#define KEY_WORDS   1
#define BLOCK_WORDS 1
#define HAS_SURROUNDINGS
