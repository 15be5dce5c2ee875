//! Where a chip has the registers that the emulated peripherals depend on.

use std::ops::Range;

/// The address of a register that a chip lacks. It is not aligned, so no access reaches it.
pub const ABSENT: u32 = 1;

// Every Cortex-M4 has these at the same place.
pub const CPACR: u32 = 0xe000_ed88;
pub const DEMCR: u32 = 0xe000_edfc;
pub const DWT_CTRL: u32 = 0xe000_1000;
pub const DWT_CYCCNT: u32 = 0xe000_1004;
pub const SYSTICK_CTRL: u32 = 0xe000_e010;
pub const SYSTICK_LOAD: u32 = 0xe000_e014;
pub const SYSTICK_VAL: u32 = 0xe000_e018;
/// In CPACR: both coprocessors that make up the FPU may be used.
pub const FPU_ACCESS: u32 = 15 << 20;

/// A register's address and a position in it.
#[derive(Clone, Copy)]
pub struct Bit(pub u32, pub u32);

pub struct Registers {
    pub clocks: Clocks,
    pub gpioa: Port,
    pub usart1: Usart,
    pub rng: Rng,
    /// The registers that keep what is written. Most matter to nothing which is emulated.
    pub stored: &'static [Range<u32>],
    /// The registers that do not start at zero.
    pub at_reset: &'static [(u32, u32)],
}

/// In RCC, and PWR.
pub struct Clocks {
    pub control: u32,
    pub configuration: u32,
    pub pll_takes_external: Bit,
    /// Those of the two slow oscillators.
    pub low_speed: [u32; 2],
    /// It says that the regulator is ready.
    pub regulator: Bit,
}

pub struct Port {
    pub base: u32,
    pub clock: Bit,
    /// It clears the outputs that it is given ones for.
    pub bit_reset: u32,
}

pub struct Usart {
    pub base: u32,
    pub clock: Bit,
    /// In the first control register, which also has those of both directions.
    pub enable: Bit,
    pub status: u32,
    /// The bits of the status that are always set, since sending takes no time.
    pub ready: u32,
    pub received: u32,
    pub sent: u32,
}

pub struct Rng {
    pub control: u32,
    pub status: u32,
    pub data: u32,
    pub clock: Bit,
}

impl Port {
    pub const MODE: u32 = 0x00;
    pub const OUTPUT: u32 = 0x14;
    pub const SET_AND_RESET: u32 = 0x18;
    pub const HIGH_FUNCTIONS: u32 = 0x24;
}

impl Rng {
    pub const NONE: Self =
        Self { control: ABSENT, status: ABSENT, data: ABSENT, clock: Bit(ABSENT, 0) };
}

impl Registers {
    /// The registers of the core that start-up code sets: DWT; SysTick, NVIC, SCB, MPU and FPU; and
    /// DBGMCU.
    const OF_THE_CORE: [Range<u32>; 3] =
        [0xe000_1000..0xe000_2000, 0xe000_e000..0xe000_f000, 0xe004_2000..0xe004_2010];

    /// Whether there is a register that keeps what is written to it.
    pub fn keeps(&self, address: u32) -> bool {
        self.stored.iter().chain(&Self::OF_THE_CORE).any(|range| range.contains(&address))
    }
}
