//! Why a run ends early.

use thiserror::Error;

#[derive(Clone, Copy, Debug, Error, PartialEq)]
pub enum Cause {
    #[error("unknown instruction {0:#06x}")]
    UnknownInstruction(u32),
    #[error("{0}, which needs a debugger or an interrupt")]
    Trap(&'static str),
    #[error("jump to {0:#010x}, where flash holds no Thumb code")]
    BadJump(u32),
    #[error("bad read of {0:#010x}, where there is no memory and no emulated register")]
    BadRead(u32),
    #[error("bad write to {0:#010x}, where there is no RAM and no emulated register")]
    BadWrite(u32),
    #[error("unaligned access to {0:#010x}")]
    Unaligned(u32),
    #[error("{0} is used while its clock is off; enable it in RCC first")]
    ClockOff(&'static str),
    #[error("endless loop: still running after {0} cycles")]
    Endless(u64),
    #[error("endless loop: waiting for serial input that never comes")]
    Starved,
    /// Never leaves the crate: the lanes are run again one by one.
    #[error("the lanes branched apart")]
    Diverged,
}

#[derive(Clone, Copy, Debug, Error, PartialEq)]
#[error("{cause}")]
pub struct Fault {
    /// Of the instruction.
    pub address: u32,
    pub cause: Cause,
}

pub type Step<T = ()> = Result<T, Cause>;
