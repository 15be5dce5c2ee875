//! One 32-bit value for each trace, held in vectors.

use super::{Cells, Operands, Word, functions};
use crate::core::instruction::Function;
use crate::random::Streams;
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use std::ops::{BitAnd, BitOr, BitXor, Not};

/// `WIDTH` words side by side. The `f` operations read them as `f32`, and are all exactly
/// rounded, so that every implementation gives the same bits.
pub trait Vector: Pod + Send {
    const WIDTH: usize;

    fn splat(word: u32) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    /// Shift counts are below 32.
    fn shl(self, count: u32) -> Self;
    fn shr(self, count: u32) -> Self;
    fn sar(self, count: u32) -> Self;
    /// All ones where the word is zero.
    fn zero_mask(self) -> Self;
    fn all_zero(self) -> bool;
    /// The Hamming weight of each byte. Several may be added before one `sum_bytes`.
    fn byte_weights(self) -> Self;
    fn sum_bytes(self) -> Self;

    fn signed_to_float(self) -> Self;
    fn fadd(self, other: Self) -> Self;
    fn fsub(self, other: Self) -> Self;
    fn fmul(self, other: Self) -> Self;
    fn fsqrt(self) -> Self;
    /// Rounds both to the nearest `i16`, saturating, and puts `self` in the low half.
    fn pack_codes(self, high: Self) -> Self;

    /// Transposes a square of `WIDTH` vectors.
    fn transpose(square: &mut [Self]);

    /// See [`Word::apart`].
    #[inline(never)]
    fn apart<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn prefetch<T>(_: *const T) {}

    #[inline(always)]
    fn fsplat(value: f32) -> Self {
        Self::splat(value.to_bits())
    }

    /// `count` is from 1 to 31.
    #[inline(always)]
    fn ror(self, count: u32) -> Self {
        self.shr(count).or(self.shl(32 - count))
    }
}

macro_rules! scalar {
    ($($name:ident($this:ident $(, $arg:ident)*) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name($this $(, $arg: u32)*) -> u32 {
            $body
        }
    )*};
}

const FLOAT: fn(u32) -> f32 = f32::from_bits;

#[inline(always)]
fn nearest_code(float: u32) -> u32 {
    // Adding this leaves the rounded integer in the low bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    (FLOAT(float).clamp(i16::MIN.into(), i16::MAX.into()) + ROUNDER).to_bits() & 0xffff
}

/// The portable path: the compiler vectorises across the lanes as far as the processor allows.
impl Vector for u32 {
    const WIDTH: usize = 1;

    scalar! {
        and(self, other) = self & other;
        or(self, other) = self | other;
        xor(self, other) = self ^ other;
        add(self, other) = self.wrapping_add(other);
        sub(self, other) = self.wrapping_sub(other);
        shl(self, count) = self << count;
        shr(self, count) = self >> count;
        sar(self, count) = (self as i32 >> count) as u32;
        zero_mask(self) = if self == 0 { u32::MAX } else { 0 };
        byte_weights(self) = {
            let pairs = self - (self >> 1 & 0x5555_5555);
            let nibbles = (pairs & 0x3333_3333) + (pairs >> 2 & 0x3333_3333);
            (nibbles + (nibbles >> 4)) & 0x0f0f_0f0f
        };
        sum_bytes(self) = {
            let halves = (self & 0x00ff_00ff) + (self >> 8 & 0x00ff_00ff);
            (halves & 0xffff) + (halves >> 16)
        };
        signed_to_float(self) = (self as i32 as f32).to_bits();
        fadd(self, other) = (FLOAT(self) + FLOAT(other)).to_bits();
        fsub(self, other) = (FLOAT(self) - FLOAT(other)).to_bits();
        fmul(self, other) = (FLOAT(self) * FLOAT(other)).to_bits();
        fsqrt(self) = FLOAT(self).sqrt().to_bits();
        pack_codes(self, high) = nearest_code(self) | nearest_code(high) << 16;
    }

    #[inline(always)]
    fn splat(word: u32) -> u32 {
        word
    }

    #[inline(always)]
    fn all_zero(self) -> bool {
        self == 0
    }

    #[inline(always)]
    fn transpose(_: &mut [u32]) {}
}

#[derive(Clone, Copy)]
pub struct Lanes<V, const K: usize>(pub [V; K]);

/// Applies an expression to each vector. A macro, because a closure would not inherit the
/// caller's target features and might stay out of line.
macro_rules! each {
    ($first:ident in $lanes:expr $(, $name:ident in $more:expr)* => $body:expr) => {{
        let mut result = $lanes;
        for index in 0..result.0.len() {
            let $first = result.0[index];
            $(let $name = $more.0[index];)*
            result.0[index] = $body;
        }
        result
    }};
}
pub(crate) use each;

/// Defines the operations of [`Vector`] of the same names for all lanes.
macro_rules! lifted {
    (binary $($name:ident)*) => {$(
        #[inline(always)]
        pub fn $name(self, other: Self) -> Self {
            each!(a in self, b in other => a.$name(b))
        }
    )*};
    (shift $($name:ident)*) => {$(
        #[inline(always)]
        fn $name(self, count: u32) -> Self {
            each!(a in self => a.$name(count))
        }
    )*};
    (unary $($name:ident)*) => {$(
        #[inline(always)]
        pub fn $name(self) -> Self {
            each!(a in self => a.$name())
        }
    )*};
}

impl<V: Vector, const K: usize> Lanes<V, K> {
    #[inline(always)]
    pub fn zero() -> Self {
        Self::splat(0)
    }

    #[inline(always)]
    pub fn words(&self) -> &[u32] {
        cast_slice(&self.0)
    }

    #[inline(always)]
    pub fn words_mut(&mut self) -> &mut [u32] {
        cast_slice_mut(&mut self.0)
    }

    #[inline(always)]
    pub fn fsplat(value: f32) -> Self {
        Self::splat(value.to_bits())
    }

    #[inline(always)]
    pub fn is_zero(&self) -> bool {
        let mut any = self.0[0];
        for vector in &self.0[1..] {
            any = any.or(*vector);
        }
        any.all_zero()
    }

    lifted!(binary sub fadd fsub fmul pack_codes);
    lifted!(unary signed_to_float fsqrt);
}

impl<V: Vector, const K: usize> Word for Lanes<V, K> {
    const LANES: usize = V::WIDTH * K;
    type Supply = Streams<V, K>;

    #[inline(always)]
    fn splat(value: u32) -> Self {
        Self([V::splat(value); K])
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        each!(a in self, b in other => a.add(b))
    }

    lifted!(shift shl shr sar ror);

    #[inline(always)]
    fn zero_mask(self) -> Self {
        each!(a in self => a.zero_mask())
    }

    #[inline(always)]
    fn apply(function: Function, is_long: bool, operands: Operands<Self>) {
        let lanes = functions::Slices {
            first: operands.first.words(),
            second: operands.second.words(),
            low: operands.low.words_mut(),
            high: operands.high.words_mut(),
            dsp_flags: operands.dsp_flags.words_mut(),
        };
        functions::apply(function, is_long, lanes);
    }

    #[inline(always)]
    fn first(&self) -> u32 {
        self.words()[0]
    }

    #[inline(always)]
    fn uniform(&self) -> Option<u32> {
        let first = V::splat(self.first());
        let mut differences = V::splat(0);
        for vector in &self.0 {
            differences = differences.or(vector.xor(first));
        }
        differences.all_zero().then_some(self.first())
    }

    #[inline(always)]
    fn decide(&self) -> Option<u32> {
        self.uniform()
    }

    #[inline(always)]
    fn as_address(&self) -> Option<u32> {
        self.uniform()
    }

    #[inline(always)]
    fn highest(&self) -> u32 {
        self.words().iter().copied().fold(0, u32::max)
    }

    fn gather(addresses: &Self, memory: &mut impl Cells<Self>) -> Result<Self, u32> {
        let mut words = *addresses;
        for (lane, word) in words.words_mut().iter_mut().enumerate() {
            let in_ram = memory.ram(*word).map(|cell| cell.words()[lane]);
            *word = in_ram.or_else(|| memory.flash(*word)).ok_or(*word)?;
        }
        Ok(words)
    }

    fn scatter(
        addresses: &Self,
        values: &Self,
        masks: &Self,
        memory: &mut impl Cells<Self>,
    ) -> Result<(), u32> {
        for (lane, &address) in addresses.words().iter().enumerate() {
            let cell = &mut memory.ram(address).ok_or(address)?.words_mut()[lane];
            *cell ^= (*cell ^ values.words()[lane]) & masks.words()[lane];
        }
        Ok(())
    }

    #[inline(always)]
    fn filled(value: u32) -> Self {
        let mut lanes = Self([V::zeroed(); K]);
        lanes.words_mut().fill(value);
        lanes
    }

    #[inline(always)]
    fn apart<R>(work: impl FnOnce() -> R) -> R {
        V::apart(work)
    }
}

macro_rules! operator {
    ($($trait:ident $method:ident $operation:ident;)*) => {$(
        impl<V: Vector, const K: usize> $trait for Lanes<V, K> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                each!(a in self, b in other => a.$operation(b))
            }
        }
    )*};
}

operator! {
    BitAnd bitand and;
    BitOr bitor or;
    BitXor bitxor xor;
}

impl<V: Vector, const K: usize> Not for Lanes<V, K> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::splat(u32::MAX)
    }
}
