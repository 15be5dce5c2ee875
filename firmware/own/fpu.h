#pragma once
#include "board/registers.h"

static void enable_fpu(void)
{
    enum { FULL_ACCESS = 15 << 20 };
    REGISTER(0xE000ED88) |= FULL_ACCESS; /* CPACR */
    __asm__ volatile("dsb; isb" ::: "memory");
}
