/* The STM32F405/415 registers that we use (ST RM0090). Included from C and assembly. */
#pragma once

#define RNG_BASE      0x50060800
#define RNG_SR_OFFSET 4
#define RNG_DR_OFFSET 8
#define RNG_SR_DRDY   1

#define GPIOA_ODR_ADDRESS 0x40020014
#define TRIGGER_PIN       12

#ifndef __ASSEMBLER__
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define BIT(position)     (1u << (position))

#define RCC_CR            REGISTER(0x40023800)
#define RCC_CR_HSEON      BIT(16)
#define RCC_CR_HSERDY     BIT(17)
#define RCC_CR_HSEBYP     BIT(18)
#define RCC_CR_PLLON      BIT(24)
#define RCC_CR_PLLRDY     BIT(25)
#define RCC_PLLCFGR       REGISTER(0x40023804)
#define RCC_CFGR          REGISTER(0x40023808)
#define RCC_CFGR_SW_HSE   BIT(0)
#define RCC_CFGR_SWS_HSE  BIT(2)
#define RCC_AHB1ENR       REGISTER(0x40023830)
#define RCC_AHB1ENR_GPIOA BIT(0)
#define RCC_AHB2ENR       REGISTER(0x40023834)
#define RCC_AHB2ENR_RNG   BIT(6)
#define RCC_APB2ENR       REGISTER(0x40023844)
#define RCC_APB2ENR_USART BIT(4)

#define FLASH_ACR REGISTER(0x40023C00)

#define GPIOA_MODER   REGISTER(0x40020000)
#define GPIOA_OSPEEDR REGISTER(0x40020008)
#define GPIOA_PUPDR   REGISTER(0x4002000C)
#define GPIOA_BSRR    REGISTER(0x40020018)
#define GPIOA_AFRH    REGISTER(0x40020024)

#define USART1_SR      REGISTER(0x40011000)
#define USART1_SR_RXNE BIT(5)
#define USART1_SR_TXE  BIT(7)
#define USART1_DR      REGISTER(0x40011004)
#define USART1_BRR     REGISTER(0x40011008)
#define USART1_CR1     REGISTER(0x4001100C)
#define USART1_CR1_RE  BIT(2)
#define USART1_CR1_TE  BIT(3)
#define USART1_CR1_UE  BIT(13)

#define RNG_CR       REGISTER(RNG_BASE)
#define RNG_CR_RNGEN BIT(2)
#define RNG_SR       REGISTER(RNG_BASE + RNG_SR_OFFSET)
#define RNG_DR       REGISTER(RNG_BASE + RNG_DR_OFFSET)

#define DEMCR              REGISTER(0xE000EDFC)
#define DEMCR_TRCENA       BIT(24)
#define DWT_CTRL           REGISTER(0xE0001000)
#define DWT_CTRL_CYCCNTENA BIT(0)
#define DWT_CYCCNT         REGISTER(0xE0001004)

/* The read back delays the first access until the peripheral's clock runs. */
static inline void enable_clock(volatile uint32_t *enable_register, uint32_t bit)
{
    *enable_register |= bit;
    (void)*enable_register;
}

/* Sets field number `index` of a register made of fields `width` bits wide. */
static inline void set_field(volatile uint32_t *reg, unsigned width, unsigned index, uint32_t value)
{
    unsigned shift = width * index;
    *reg = (*reg & ~((BIT(width) - 1) << shift)) | value << shift;
}
#endif
