//! The STM32F303xC of the CW-Lite-ARM and the CW308-STM32F3, after ST's RM0316. It has no RNG.

use super::registers::*;
use super::{Chip, Extent, Timing};

const RCC: u32 = 0x4002_1000;
const AHBENR: u32 = RCC + 0x14;
const APB2ENR: u32 = RCC + 0x18;
const FLASH_ACR: u32 = 0x4002_2000;
const GPIOA: u32 = 0x4800_0000;
const USART1: u32 = 0x4001_3800;

pub static STM32F303: Chip = Chip {
    name: "stm32f303",
    id: 0x422,
    flash: Extent { base: 0x0800_0000, bytes: 256 << 10 },
    ram: &[
        Extent { base: 0x2000_0000, bytes: 40 << 10 },
        Extent { base: 0x1000_0000, bytes: 8 << 10 }, // CCM
    ],
    registers: Registers {
        clocks: Clocks {
            control: RCC,
            configuration: RCC + 0x04,
            pll_takes_external: Bit(RCC + 0x04, 16),
            low_speed: [RCC + 0x20, RCC + 0x24],
            regulator: Bit(ABSENT, 0),
        },
        gpioa: Port { base: GPIOA, clock: Bit(AHBENR, 17), bit_reset: GPIOA + 0x28 },
        usart1: Usart {
            base: USART1,
            clock: Bit(APB2ENR, 14),
            enable: Bit(USART1, 0),
            status: USART1 + 0x1c,
            ready: 3 << 21 | 0xc0, // both directions also acknowledge being enabled
            received: USART1 + 0x24,
            sent: USART1 + 0x28,
        },
        rng: Rng::NONE,
        stored: &[
            0x4000_7000..0x4000_7008, // PWR
            0x4001_0000..0x4001_0438, // SYSCFG, EXTI
            USART1..USART1 + 0x2c,
            RCC..RCC + 0x34,
            FLASH_ACR..FLASH_ACR + 0x04,
            GPIOA..0x4800_1800, // up to GPIOF
        ],
        at_reset: &[
            (RCC, 0x83),
            (AHBENR, 0x14),
            (FLASH_ACR, 0x30),
            (GPIOA, 0xa800_0000),
            (GPIOA + 0x08, 0x0c00_0000),
            (GPIOA + 0x0c, 0x6400_0000),
            (DWT_CTRL, 0x4000_0000),
        ],
    },
    // The clocks of GPIOA and USART1, the cycle counter and the FPU.
    start_up: &[
        (AHBENR, 1 << 17 | 0x14),
        (APB2ENR, 1 << 14),
        (DEMCR, 1 << 24),
        (DWT_CTRL, 1),
        (CPACR, FPU_ACCESS),
    ],
    trigger_pin: 12,
    // docs/emulator.md says which measurement these come from.
    timing: Timing {
        refill: 1,
        refill_after_load: 3,
        refill_after_block: 3,
        waits_for_split_target: true,
        load_overlaps_store: true,
    },
};
