//! What a chip is: its memory map, its peripherals and its timing. Nothing else spells those out.

pub mod peripherals;
pub mod registers;
mod stm32f303;
mod stm32f405;

use registers::Registers;

/// The first is the default, and the one that our own firmware is for.
pub static CHIPS: [&Chip; 2] = [&stm32f405::STM32F405, &stm32f303::STM32F303];

/// On every Cortex-M the peripherals lie from here up, and from [`SYSTEM`] up the core's registers.
pub const FIRST_PERIPHERAL: u32 = 0x4000_0000;
pub const SYSTEM: u32 = 0xe000_0000;

#[derive(Clone, Copy)]
pub struct Extent {
    pub base: u32,
    pub bytes: u32,
}

pub struct Chip {
    pub name: &'static str,
    /// What its bootloader answers when asked for its ID.
    pub id: u16,
    pub flash: Extent,
    /// The main bank comes first.
    pub ram: &'static [Extent],
    pub registers: Registers,
    /// The writes by which start-up code readies the chip, for a function that is called without.
    pub start_up: &'static [(u32, u32)],
    /// The pin of GPIOA that triggers the scope.
    pub trigger_pin: u32,
    pub timing: Timing,
}

/// In cycles, at zero wait states.
#[derive(Clone, Copy)]
pub struct Timing {
    /// Of the pipeline, after a taken branch.
    pub refill: u32,
    /// The same after a single load into the program counter, and after a block of loads.
    pub refill_after_load: u32,
    pub refill_after_block: u32,
    /// Whether each takes a cycle more where the next instruction lies across two words.
    pub waits_for_split_target: bool,
    /// Whether a load saves a cycle behind a store with a constant offset, as it does behind a load.
    pub load_overlaps_store: bool,
}

/// The aligned word and the bit that an address stands for, if it is a bit-band alias. The first
/// MiB of RAM and that of the peripherals have a word of alias for each bit.
#[inline(always)]
pub fn bit_band(alias: u32) -> Option<(u32, u32)> {
    let is_alias = matches!(alias >> 25, 0x11 | 0x21);
    is_alias.then_some((alias & 0xf000_0000 | alias >> 5 & 0xf_fffc, alias >> 2 & 31))
}
