#pragma once

#define KEY_WORDS   4
#define BLOCK_WORDS 4
