//! The STM32F405 and F415 of the CW308-STM32F4, after ST's RM0090 and Arm's Cortex-M4 manual.

use super::registers::*;
use super::{Chip, Extent, Timing};

const RCC: u32 = 0x4002_3800;
const AHB1ENR: u32 = RCC + 0x30;
const AHB2ENR: u32 = RCC + 0x34;
const APB2ENR: u32 = RCC + 0x44;
const GPIOA: u32 = 0x4002_0000;
const USART1: u32 = 0x4001_1000;
const RNG: u32 = 0x5006_0800;

pub static STM32F405: Chip = Chip {
    name: "stm32f405",
    id: 0x413,
    flash: Extent { base: 0x0800_0000, bytes: 1 << 20 },
    ram: &[
        Extent { base: 0x2000_0000, bytes: 128 << 10 }, // SRAM1 and SRAM2
        Extent { base: 0x1000_0000, bytes: 64 << 10 },  // CCM
    ],
    registers: Registers {
        clocks: Clocks {
            control: RCC,
            configuration: RCC + 0x08,
            pll_takes_external: Bit(RCC + 0x04, 22),
            low_speed: [RCC + 0x70, RCC + 0x74],
            regulator: Bit(0x4000_7004, 14),
        },
        gpioa: Port { base: GPIOA, clock: Bit(AHB1ENR, 0), bit_reset: ABSENT },
        usart1: Usart {
            base: USART1,
            clock: Bit(APB2ENR, 4),
            enable: Bit(USART1 + 0x0c, 13),
            status: USART1,
            ready: 0xc0,
            received: USART1 + 0x04,
            sent: USART1 + 0x04,
        },
        rng: Rng { control: RNG, status: RNG + 0x04, data: RNG + 0x08, clock: Bit(AHB2ENR, 6) },
        stored: &[
            0x4000_7000..0x4000_7008, // PWR
            USART1..USART1 + 0x1c,
            0x4001_3800..0x4001_3c18, // SYSCFG, EXTI
            GPIOA..0x4002_2400,       // up to GPIOI
            RCC..RCC + 0x90,
            0x4002_3c00..0x4002_3c04, // the wait states of flash
            RNG..RNG + 0x04,
        ],
        at_reset: &[
            (RCC, 0x83),
            (RCC + 0x04, 0x2400_3010),
            (AHB1ENR, 0x10_0000),
            (GPIOA, 0xa800_0000),
            (GPIOA + 0x08, 0x0c00_0000),
            (GPIOA + 0x0c, 0x6400_0000),
            (DWT_CTRL, 0x4000_0000),
        ],
    },
    // The clocks of GPIOA, USART1 and the RNG, the PLL, the RNG, the cycle counter and the FPU.
    start_up: &[
        (AHB1ENR, 0x10_0001),
        (APB2ENR, 1 << 4),
        (AHB2ENR, 1 << 6),
        (RCC, 1 << 24 | 0x83),
        (RNG, 1 << 2),
        (DEMCR, 1 << 24),
        (DWT_CTRL, 1),
        (CPACR, FPU_ACCESS),
    ],
    trigger_pin: 12,
    timing: Timing {
        refill: 2,
        refill_after_load: 3,
        refill_after_block: 2,
        waits_for_split_target: false,
        load_overlaps_store: false,
    },
};
