//! What a chip is: its memory map, its peripherals and its timing. Nothing else spells those out.

pub mod peripherals;
mod stm32f405;

use std::ops::Range;

/// The chip that is emulated.
pub const CHIP: Chip = stm32f405::STM32F405;

#[derive(Clone, Copy)]
pub struct Extent {
    pub base: u32,
    pub bytes: u32,
}

pub struct Chip {
    pub name: &'static str,
    pub flash: Extent,
    /// The main bank comes first.
    pub ram: &'static [Extent],
    /// From here up lie the peripherals, and from `system` up the core's own registers.
    pub first_peripheral: u32,
    pub system: u32,
    pub blocks: Blocks,
    /// Registers that start-up code sets, and that matter to nothing which is emulated. They keep
    /// what is written, and start at zero.
    pub inert: &'static [Range<u32>],
    /// The pin of GPIOA that triggers the scope.
    pub trigger_pin: u32,
    pub timing: Timing,
}

/// Where the registers of each emulated peripheral start.
pub struct Blocks {
    pub rcc: u32,
    pub power: u32,
    pub flash_interface: u32,
    pub gpioa: u32,
    pub usart1: u32,
    pub rng: u32,
}

/// In cycles, at zero wait states.
pub struct Timing {
    /// Of the pipeline, after a taken branch.
    pub refill: u32,
    /// The same after a load into the program counter.
    pub refill_after_load: u32,
    pub fastest_divide: u32,
    pub slowest_divide: u32,
    pub float_divide: u32,
    pub float_accumulate: u32,
}

impl Chip {
    /// The writes by which start-up code readies the chip, for a function that is called without.
    pub fn start_up(&self) -> [(u32, u32); 7] {
        peripherals::START_UP
    }
}
