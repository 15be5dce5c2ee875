/* The scope's trigger: PA12, active high. Region markers drive it. */
#pragma once
#include "board/registers.h"

static inline void trigger_low(void)
{
    GPIOA_BSRR = BIT(16 + TRIGGER_PIN);
}

static inline void trigger_init(void)
{
    enum { MODE_OUTPUT = 1, SPEED_HIGH = 2 };
    enable_clock(&RCC_AHB1ENR, RCC_AHB1ENR_GPIOA);
    trigger_low();
    set_field(&GPIOA_OSPEEDR, 2, TRIGGER_PIN, SPEED_HIGH);
    set_field(&GPIOA_MODER, 2, TRIGGER_PIN, MODE_OUTPUT);
}
