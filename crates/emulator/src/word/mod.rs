//! What the core computes on: many traces side by side, or one value with its place in a graph.

#[cfg(target_arch = "x86_64")]
pub mod avx2;
mod float;
pub mod functions;
pub mod lanes;
pub mod traced;

use crate::core::instruction::Function;
use std::ops::{BitAnd, BitOr, BitXor, Not};

/// A 32-bit value in each of one or more runs. The core has no other way to compute.
pub trait Word:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
    /// The runs that are under way at once.
    const LANES: usize;
    type Supply: Supply<Self>;

    /// The same value in every run.
    fn splat(value: u32) -> Self;
    fn add(self, other: Self) -> Self;
    /// Shift counts are below 32, and a rotation's is not 0.
    fn shl(self, count: u32) -> Self;
    fn shr(self, count: u32) -> Self;
    fn sar(self, count: u32) -> Self;
    fn ror(self, count: u32) -> Self;
    /// All ones where the word is zero.
    fn zero_mask(self) -> Self;
    /// Whatever the operations above cannot do.
    fn apply(function: Function, is_long: bool, operands: Operands<Self>);

    /// Its value in the first run.
    fn first(&self) -> u32;
    /// Its value, if that is the same in every run.
    fn uniform(&self) -> Option<u32>;
    /// Its value, for a choice of path or timing. None if the runs must part.
    fn decide(&self) -> Option<u32>;
    /// Its value, if an access to that address can go as one. Otherwise it is gathered or scattered.
    fn as_address(&self) -> Option<u32>;
    /// No run has a higher value.
    fn highest(&self) -> u32;

    /// The aligned word around each run's address, or else an address that has no memory.
    fn gather(addresses: &Self, memory: &mut impl Cells<Self>) -> Result<Self, u32>;
    /// Writes the bits of `values` under `masks` to the aligned word around each run's address.
    fn scatter(
        addresses: &Self,
        values: &Self,
        masks: &Self,
        memory: &mut impl Cells<Self>,
    ) -> Result<(), u32>;

    /// `splat`, for code that is not compiled for the vector unit.
    fn filled(value: u32) -> Self {
        Self::splat(value)
    }

    /// Runs rare work as a function of its own, still compiled for the vector unit. `work` must be
    /// marked `inline(always)`.
    fn apart<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    /// The bits of `self` where `mask` has ones, and of `other` elsewhere.
    #[inline(always)]
    fn or_else(self, mask: Self, other: Self) -> Self {
        self & mask | other & !mask
    }
}

/// Of a [`Function`].
pub struct Operands<'a, W> {
    pub first: &'a W,
    pub second: &'a W,
    /// The accumulator going in, the result coming out.
    pub low: &'a mut W,
    pub high: &'a mut W,
    pub dsp_flags: &'a mut W,
}

/// Where the words come from that are not computed.
pub trait Supply<W> {
    /// The RNG's next word.
    fn random(&mut self) -> W;
    /// The next byte of the serial line.
    fn received(&mut self, byte: u32) -> W;
}

/// Memory, by aligned words.
pub trait Cells<W> {
    fn ram(&mut self, address: u32) -> Option<&mut W>;
    fn flash(&self, address: u32) -> Option<u32>;
}
