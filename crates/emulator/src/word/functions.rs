//! Multiplies, divides, shifts by a register and the DSP extension, lane by lane.

use crate::core::cpu::{GE_FLAGS, Q_FLAG};
use crate::core::instruction::{Function, Overflow, Pairing, Shift};
use crate::core::timing;
use crate::graph::{Call, Output};

pub struct Slices<'a> {
    pub first: &'a [u32],
    pub second: &'a [u32],
    /// The accumulator going in, the result coming out.
    pub low: &'a mut [u32],
    pub high: &'a mut [u32],
    pub dsp_flags: &'a mut [u32],
}

impl Slices<'_> {
    /// `function` takes both sources, the accumulator and the flags.
    #[inline(always)]
    fn word(self, function: impl Fn(u32, u32, u32, &mut u32) -> u32) {
        let sources = self.first.iter().zip(self.second);
        for (((&n, &m), low), flags) in sources.zip(self.low).zip(self.dsp_flags) {
            *low = function(n, m, *low, flags);
        }
    }

    #[inline(always)]
    fn long(self, function: impl Fn(u32, u32, u64) -> u64) {
        let sources = self.first.iter().zip(self.second);
        for (((&n, &m), low), high) in sources.zip(self.low).zip(self.high) {
            let result = function(n, m, u64::from(*high) << 32 | u64::from(*low));
            (*low, *high) = (result as u32, (result >> 32) as u32);
        }
    }

    /// Adds a signed product to the accumulator. In 32 bits, an overflow sets Q.
    #[inline(always)]
    fn accumulate(self, is_long: bool, product: impl Fn(u32, u32) -> i64) {
        if is_long {
            return self.long(|n, m, sum| sum.wrapping_add_signed(product(n, m)));
        }
        self.word(|n, m, accumulator, flags| {
            let sum = product(n, m) + whole(accumulator, true);
            saturate(sum, 32, true, flags);
            sum as u32
        })
    }
}

fn field(word: u32, lowest: u32, width: u32, signed: bool) -> i64 {
    let on_top = word << (32 - lowest - width);
    if signed { (on_top as i32 >> (32 - width)).into() } else { (on_top >> (32 - width)).into() }
}

fn whole(word: u32, signed: bool) -> i64 {
    field(word, 0, 32, signed)
}

fn half(word: u32, top: bool) -> i64 {
    field(word, 16 * u32::from(top), 16, true)
}

fn clamp(value: i64, bits: u32, signed: bool) -> i64 {
    let lowest = if signed { -(1 << (bits - 1)) } else { 0 };
    value.clamp(lowest, lowest + (1 << bits) - 1)
}

fn saturate(value: i64, bits: u32, signed: bool, flags: &mut u32) -> i64 {
    let clamped = clamp(value, bits, signed);
    *flags |= if clamped == value { 0 } else { Q_FLAG };
    clamped
}

/// Builds a word from parts of `width` bits; `part` takes each one's lowest bit.
fn from_parts(width: u32, mut part: impl FnMut(u32) -> i64) -> u32 {
    let mask = u32::MAX >> (32 - width);
    (0..32 / width).map(|index| (part(index * width) as u32 & mask) << (index * width)).sum()
}

#[inline(never)]
pub fn apply(function: Function, is_long: bool, lanes: Slices) {
    use Function::*;
    match function {
        MultiplyAdd => lanes.word(|n, m, a, _| a.wrapping_add(n.wrapping_mul(m))),
        MultiplySubtract => lanes.word(|n, m, a, _| a.wrapping_sub(n.wrapping_mul(m))),
        MultiplyLong { signed, accumulate } => lanes.long(|n, m, sum| {
            let product = whole(n, signed).wrapping_mul(whole(m, signed));
            if accumulate { sum.wrapping_add_signed(product) } else { product as u64 }
        }),
        MultiplyAddTwice => {
            lanes.long(|n, m, sum| u64::from(n) * u64::from(m) + (sum >> 32) + (sum & 0xffff_ffff))
        }
        MultiplyHalves { first_top, second_top } => {
            lanes.accumulate(is_long, |n, m| half(n, first_top) * half(m, second_top))
        }
        MultiplyWordHalf { top } => {
            lanes.accumulate(false, |n, m| (whole(n, true) * half(m, top)) >> 16)
        }
        MultiplyDual { subtract, exchange } => lanes.accumulate(is_long, |n, m| {
            let (low, high) =
                (half(n, false) * half(m, exchange), half(n, true) * half(m, !exchange));
            if subtract { low - high } else { low + high }
        }),
        MultiplyHigh { subtract, round } => lanes.word(|n, m, a, _| {
            let product = whole(n, true) * whole(m, true) * if subtract { -1 } else { 1 };
            let start = u64::from(a) << 32 | u64::from(round) << 31;
            (start.wrapping_add_signed(product) >> 32) as u32
        }),
        Divide { signed } => lanes
            .word(|n, m, _, _| whole(n, signed).checked_div(whole(m, signed)).unwrap_or(0) as u32),
        Saturate { signed, bits } => {
            lanes.word(|_, m, _, flags| saturate(whole(m, true), bits.into(), signed, flags) as u32)
        }
        SaturatePair { signed, bits } => lanes.word(|n, _, _, flags| {
            from_parts(16, |at| saturate(field(n, at, 16, true), bits.into(), signed, flags))
        }),
        SaturatingAdd { subtract, double } => lanes.word(|n, m, _, flags| {
            let term = saturate(whole(n, true) << u32::from(double), 32, true, flags);
            saturate(whole(m, true) + if subtract { -term } else { term }, 32, true, flags) as u32
        }),
        Parallel { signed, pairing, overflow } => {
            lanes.word(|n, m, _, flags| parallel(n, m, signed, pairing, overflow, flags))
        }
        SumOfDifferences => lanes.word(|n, m, a, _| {
            let bytes = n.to_le_bytes().into_iter().zip(m.to_le_bytes());
            bytes.fold(a, |sum, (n, m)| sum.wrapping_add(n.abs_diff(m).into()))
        }),
        Select => lanes.word(|n, m, _, flags| {
            let from_first = |at: u32| *flags >> (16 + at / 8) & 1 != 0;
            from_parts(8, |at| field(if from_first(at) { n } else { m }, at, 8, false))
        }),
        ReverseSignedHalf => lanes.word(|n, _, _, _| half(n.swap_bytes(), true) as u32),
        ReverseBits => lanes.word(|n, _, _, _| n.reverse_bits()),
        LeadingZeros => lanes.word(|n, _, _, _| n.leading_zeros()),
        Float(float) => lanes.word(|n, m, old, _| super::float::apply(float, n, m, old)),
        ShiftBy(shift) => lanes.word(|n, m, _, _| shifted(n, shift, m, 0).0),
        ShiftCarry(shift) => lanes.word(|n, m, carry, _| shifted(n, shift, m, carry).1),
        DivideCycles { signed } => lanes.word(|n, m, _, _| timing::divide(n, m, signed)),
        Extend { .. }
        | ExtendPair { .. }
        | Extract { .. }
        | Insert { .. }
        | Pack { .. }
        | ReverseBytes
        | ReverseHalves => {
            unreachable!("the core does those with shifts and masks")
        }
    }
}

/// One result of a function, for one run.
pub fn evaluate(call: Call, [first, second, low, last]: [u32; 4]) -> u32 {
    let (mut low, mut high, mut flags) = ([low], [last], [last]);
    let (first, second) = (&[first], &[second]);
    let lanes = Slices { first, second, low: &mut low, high: &mut high, dsp_flags: &mut flags };
    apply(call.function, call.is_long, lanes);
    match call.output {
        Output::Low => low[0],
        Output::High => high[0],
        Output::Flags => flags[0],
    }
}

/// The value and the carry, after a shift by the low byte of a register.
fn shifted(value: u32, shift: Shift, amount: u32, carry: u32) -> (u32, u32) {
    // It is done in 64 bits, so that the last bit to leave is still at hand.
    let (wide, count) = (u64::from(value), (amount & 0xff).min(63));
    let right = |shifted: u64| ((shifted >> 32) as u32, shifted as u32);
    match shift {
        _ if count == 0 => (value, carry),
        Shift::Left => ((wide << count) as u32, (wide << count >> 1) as u32),
        Shift::Right => right(wide << 32 >> count),
        Shift::Arithmetic => right(((wide << 32) as i64 >> count) as u64),
        Shift::Rotate => (value.rotate_right(amount), value.rotate_right(amount)),
    }
}

fn parallel(
    n: u32,
    m: u32,
    signed: bool,
    pairing: Pairing,
    overflow: Overflow,
    flags: &mut u32,
) -> u32 {
    // Whether the low and the high half subtract.
    let (width, m, subtracts) = match pairing {
        Pairing::Add8 => (8, m, [false, false]),
        Pairing::Subtract8 => (8, m, [true, true]),
        Pairing::Add16 => (16, m, [false, false]),
        Pairing::Subtract16 => (16, m, [true, true]),
        Pairing::AddSubtract => (16, m.rotate_right(16), [true, false]),
        Pairing::SubtractAdd => (16, m.rotate_right(16), [false, true]),
    };
    if matches!(overflow, Overflow::Wrap) {
        *flags &= !GE_FLAGS;
    }
    from_parts(width, |at| {
        let subtract = subtracts[at as usize / 16];
        let (n, m) = (field(n, at, width, signed), field(m, at, width, signed));
        let result = if subtract { n - m } else { n + m };
        match overflow {
            Overflow::Saturate => clamp(result, width, signed),
            Overflow::Halve => result >> 1,
            Overflow::Wrap => {
                if result >= if signed || subtract { 0 } else { 1 << width } {
                    *flags |= ((1 << (width / 8)) - 1) << (16 + at / 8);
                }
                result
            }
        }
    })
}
