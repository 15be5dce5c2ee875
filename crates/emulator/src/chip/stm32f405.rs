//! The STM32F405 and F415 of the CW308-STM32F4, after ST's RM0090 and Arm's Cortex-M4 manual.

use super::{Blocks, Chip, Extent, Timing};

pub const STM32F405: Chip = Chip {
    name: "stm32f405",
    flash: Extent { base: 0x0800_0000, bytes: 1 << 20 },
    ram: &[
        Extent { base: 0x2000_0000, bytes: 128 << 10 }, // SRAM1 and SRAM2
        Extent { base: 0x1000_0000, bytes: 64 << 10 },  // CCM
    ],
    first_peripheral: 0x4000_0000,
    system: 0xe000_0000,
    blocks: Blocks {
        rcc: 0x4002_3800,
        power: 0x4000_7000,
        flash_interface: 0x4002_3c00,
        gpioa: 0x4002_0000,
        usart1: 0x4001_1000,
        rng: 0x5006_0800,
    },
    inert: &[
        0x4000_7000..0x4000_7008, // PWR
        0x4001_1010..0x4001_101c, // the rest of USART1
        0x4001_3800..0x4001_3c18, // SYSCFG, EXTI
        0x4002_0000..0x4002_2400, // GPIOA to GPIOI
        0x4002_3800..0x4002_3890, // RCC
        0xe000_1000..0xe000_2000, // DWT
        0xe000_e000..0xe000_f000, // SysTick, NVIC, SCB, MPU, FPU
        0xe004_2000..0xe004_2010, // DBGMCU
    ],
    trigger_pin: 12,
    timing: Timing {
        refill: 2,
        refill_after_load: 3,
        fastest_divide: 2,
        slowest_divide: 12,
        float_divide: 14,
        float_accumulate: 3,
    },
};
