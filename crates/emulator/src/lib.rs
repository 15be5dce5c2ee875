//! An emulated CW308-STM32F4 that leaks.
//!
//! Masked code takes the same path for any data, so a [`machine::Machine`] runs many traces in
//! lockstep, one per vector lane, and decodes each instruction once. [`Board`] is the one-lane
//! machine that a host talks to, and the snapshot from which a [`Batch`] starts.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod batch;
mod board;
mod cpu;
mod decode;
mod execute;
mod fault;
mod gate;
mod history;
mod inspect;
mod instruction;
mod lanes;
mod machine;
mod noise;
mod peripherals;
mod probe;
mod program;
mod ram;
mod random;
mod recorder;
mod timing;
mod weave;

pub use batch::{Batch, LANES, Outcome, Port};
pub use board::{Board, Memory};
pub use fault::Fault;
pub use gate::{Await, Gate};
pub use history::Event;
pub use inspect::{Hazard, HazardKind, Rest, Tour, Visit};
pub use machine::{Counts, Limits, Pause, PortWrite};
pub use peripherals::{Hardware, RngFault};
pub use probe::{COMPONENTS, Leakage};
pub use program::FLASH_BASE;
pub use ram::CHIP_RAM;
pub use recorder::CODES_PER_BIT;

/// Changes whenever the same seed and firmware would give other samples.
pub const MODEL_VERSION: u32 = 1;
