//! Why a run ends early.

use crate::chip::FIRST_PERIPHERAL;
use thiserror::Error;

#[derive(Clone, Copy, Debug, Error, PartialEq)]
pub enum Cause {
    #[error("unknown instruction {0:#06x}")]
    UnknownInstruction(u32),
    #[error("{0}, which needs a debugger or an interrupt")]
    Trap(&'static str),
    #[error("jump to {0:#010x}, where there is no Thumb code")]
    BadJump(u32),
    #[error("bad read of {0:#010x}, where there is no memory and no emulated register")]
    BadRead(u32),
    #[error("bad write to {0:#010x}, where there is no RAM and no emulated register")]
    BadWrite(u32),
    #[error("unaligned access to {0:#010x}")]
    Unaligned(u32),
    #[error("{0} is used while its clock is off")]
    ClockOff(&'static str),
    #[error("the FPU is used while it is off")]
    FpuOff,
    #[error("endless loop: still running after {0} cycles")]
    Endless(u64),
    #[error("endless loop: waiting for serial input that never comes")]
    Starved,
    #[error("stack overflow: the stack has grown down to {0:#010x}")]
    StackOverflow(u32),
    /// Never leaves the crate: the lanes are run again one by one.
    #[error("the lanes branched apart")]
    Diverged,
}

impl Cause {
    pub fn remedy(&self) -> &'static str {
        match self {
            Cause::UnknownInstruction(_) => {
                "Compile for a Cortex-M0, M3 or M4, and check that the code runs into no trap"
            }
            Cause::Trap(_) => "Leave that out: no interrupt fires, and no debugger answers",
            &Cause::BadRead(at) | &Cause::BadWrite(at) if at >= FIRST_PERIPHERAL => {
                "That is an unknown peripheral: leave it out, or use a real board. The emulator \
                 has the clocks, GPIO, USART1, the core's registers and the STM32F405's RNG"
            }
            Cause::BadJump(_) | Cause::BadRead(_) | Cause::BadWrite(_) | Cause::Unaligned(_) => {
                "Check the pointers there, and the order and sizes of the arguments"
            }
            Cause::ClockOff(_) => "Enable it in RCC first",
            Cause::FpuOff => "Enable it in CPACR first, or compile with -mfloat-abi=soft",
            Cause::Endless(_) => {
                "Mend the loop (no interrupt fires), or raise max_cycles in the target file"
            }
            Cause::Starved => "Trace a function that reads no serial line",
            Cause::StackOverflow(_) => "End the recursion, or make large arrays static",
            Cause::Diverged => "",
        }
    }
}

#[derive(Clone, Copy, Debug, Error, PartialEq)]
#[error("{cause}. {}", cause.remedy())]
pub struct Fault {
    /// Of the instruction.
    pub address: u32,
    pub cause: Cause,
}

pub type Step<T = ()> = Result<T, Cause>;
