//! Cortex-M4 cycle counts at zero wait states. docs/emulator.md gives the table and its sources.

use crate::chip::Timing;
use crate::core::instruction::{Address, Float, Offset, Register};

// These are the core's own, and so the same on every chip.
const FASTEST_DIVIDE: u32 = 2;
const SLOWEST_DIVIDE: u32 = 12;
const FLOAT_DIVIDE: u32 = 14;
const FLOAT_ACCUMULATE: u32 = 3;

/// What the previous instruction means for a load or store.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Previous {
    /// As masks of registers.
    computed: u64,
    loaded: u64,
    /// It was a store that a load can overlap with.
    stored: bool,
}

impl Previous {
    #[inline(always)]
    pub fn computed(dest: Option<Register>) -> Self {
        Self { computed: dest.map_or(0, |dest| 1 << dest), ..Self::default() }
    }

    #[inline(always)]
    pub fn loaded(dest: Register) -> Self {
        Self { loaded: 1 << dest, ..Self::default() }
    }

    #[inline(always)]
    pub fn stored(timing: &Timing, address: Address) -> Self {
        let has_constant_offset = !matches!(address.offset, Offset::Register(..));
        Self { stored: timing.load_overlaps_store && has_constant_offset, ..Self::default() }
    }

    /// The cycles that a single load or store takes before the one in which its data moves.
    #[inline(always)]
    pub fn before_transfer(self, address: Address, load: bool) -> u32 {
        let (registers, has_address_phase) = match address.offset {
            Offset::Register(index, _) => (1 << address.base | 1 << index, true),
            _ => (1 << address.base, load),
        };
        let overlaps = self.loaded != 0 && self.loaded & registers == 0 || self.stored && load;
        u32::from(has_address_phase && !overlaps) + u32::from(self.computed & registers != 0)
    }

    /// The same for the first word of a block, which overlaps with nothing.
    #[inline(always)]
    pub fn before_block(self, base: Register) -> u32 {
        1 + u32::from(self.computed >> base & 1 != 0)
    }
}

/// Arm gives a range of cycles, ending early by the operands' leading zeros, but no formula. This
/// one spreads that range evenly over the quotient's possible length.
pub fn divide(dividend: u32, divisor: u32, signed: bool) -> u32 {
    let magnitude = |word: u32| if signed { (word as i32).unsigned_abs() } else { word };
    let (dividend, divisor) = (magnitude(dividend), magnitude(divisor));
    let (fastest, slowest) = (FASTEST_DIVIDE, SLOWEST_DIVIDE);
    if divisor == 0 || dividend < divisor {
        return fastest;
    }
    fastest
        + ((slowest - fastest) * (divisor.leading_zeros() - dividend.leading_zeros() + 1))
            .div_ceil(32)
}

pub fn float(float: Float) -> u32 {
    match float {
        Float::Divide | Float::Root => FLOAT_DIVIDE,
        Float::Accumulate { .. } => FLOAT_ACCUMULATE,
        _ => 1,
    }
}
