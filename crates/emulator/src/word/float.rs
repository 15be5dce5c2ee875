//! Single-precision arithmetic, in the FPU's mode at reset. Its sticky flags are not kept.

use crate::core::instruction::Float;

const SIGN: u32 = 1 << 31;
const QUIET: u32 = 1 << 22;
const DEFAULT_NAN: u32 = 0x7fc0_0000;

/// Hosts differ in the NaN that they give. Arm's is the first signalling operand, or else the
/// first quiet one.
fn operate<const N: usize>(words: [u32; N], operation: impl Fn([f32; N]) -> f32) -> u32 {
    let nans = words.into_iter().filter(|&word| f32::from_bits(word).is_nan());
    match operation(words.map(f32::from_bits)) {
        result if !result.is_nan() => result.to_bits(),
        _ => nans.min_by_key(|word| word & QUIET).map_or(DEFAULT_NAN, |word| word | QUIET),
    }
}

fn negated(word: u32, negate: bool) -> u32 {
    word ^ if negate { SIGN } else { 0 }
}

/// `old` is what the destination held.
pub fn apply(float: Float, n: u32, m: u32, old: u32) -> u32 {
    let product = || operate([n, m], |[n, m]| n * m);
    match float {
        Float::Add { subtract } => operate([n, m], |[n, m]| if subtract { n - m } else { n + m }),
        Float::Multiply { negate } => negated(product(), negate),
        Float::Divide => operate([n, m], |[n, m]| n / m),
        Float::Root => operate([n], |[n]| n.sqrt()),
        Float::Accumulate { fused, negate_sum, negate_product } => {
            let sum = negated(old, negate_sum);
            match fused {
                true => operate([sum, negated(n, negate_product), m], |[a, n, m]| n.mul_add(m, a)),
                false => operate([sum, negated(product(), negate_product)], |[a, b]| a + b),
            }
        }
        Float::Compare => {
            let order = f32::from_bits(n).partial_cmp(&f32::from_bits(m));
            let nzcv =
                order.map_or(0b0011, |order| [0b1000, 0b0110, 0b0010][(order as i8 + 1) as usize]);
            nzcv << 28 | old << 4 >> 4
        }
        Float::FromFixed { signed, fraction } => {
            let whole = if signed { f64::from(n as i32) } else { f64::from(n) };
            ((whole / 2f64.powi(fraction.into())) as f32).to_bits()
        }
        Float::ToFixed { signed, fraction, nearest } => {
            let scaled = f64::from(f32::from_bits(n)) * 2f64.powi(fraction.into());
            let scaled = if nearest { scaled.round_ties_even() } else { scaled };
            if signed { scaled as i32 as u32 } else { scaled as u32 }
        }
    }
}
