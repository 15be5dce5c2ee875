//! Gaussian noise by the Box-Muller transform, from exactly rounded operations alone.

use crate::word::Word;
use crate::word::lanes::{Lanes, Vector};

#[inline(always)]
fn polynomial<V: Vector, const K: usize, const N: usize>(
    x: Lanes<V, K>,
    highest_first: [f32; N],
) -> Lanes<V, K> {
    let mut sum = Lanes::fsplat(highest_first[0]);
    for &coefficient in &highest_first[1..] {
        sum = sum.fmul(x).fadd(Lanes::fsplat(coefficient));
    }
    sum
}

/// -2 ln u, for u uniform in 2^30 steps: so the tail ends at 6.6 sigma.
#[inline(always)]
pub fn squared_radius<V: Vector, const K: usize>(random: Lanes<V, K>) -> Lanes<V, K> {
    let root_half = Lanes::fsplat(std::f32::consts::FRAC_1_SQRT_2);
    // u = (1 + x) * 2^exponent, with x around 0 so that ln u is accurate near u = 1.
    let scaled = (random.shr(1) | Lanes::splat(1)).signed_to_float().sub(root_half);
    let exponent = Lanes::splat(31).sub(scaled.sar(23)).signed_to_float();
    let x = (scaled & Lanes::splat(0x7f_ffff)).add(root_half).fsub(Lanes::fsplat(1.0));
    exponent.fmul(Lanes::fsplat(2.0 * std::f32::consts::LN_2)).fadd(polynomial(x, LOG).fmul(x))
}

/// -2 ln(1 + x) / x on [-0.293, 0.415], fitted for the least relative error: 5e-5.
const LOG: [f32; 5] = [-0.35277763, 0.5419029, -0.6728247, 0.99890006, -1.9999317];

/// Two independent values of deviation `sigma`, from random bits and a squared radius.
#[inline(always)]
pub fn pairs<V: Vector, const K: usize>(
    angle: Lanes<V, K>,
    squared_radius: Lanes<V, K>,
    sigma: f32,
) -> (Lanes<V, K>, Lanes<V, K>) {
    let (radius, (x, y)) = (squared_radius.fsqrt().fmul(Lanes::fsplat(sigma)), direction(angle));
    (x.fmul(radius), y.fmul(radius))
}

/// A uniform point of the unit circle, from the top bits.
#[inline(always)]
fn direction<V: Vector, const K: usize>(random: Lanes<V, K>) -> (Lanes<V, K>, Lanes<V, K>) {
    let sign = Lanes::splat(1 << 31);
    // x in [-1, 1) stands for an angle of 45 degrees +- 45 degrees; two bits pick the quadrant.
    let x = random.shl(2).signed_to_float().fmul(Lanes::fsplat(0.5f32.powi(31)));
    let square = x.fmul(x);
    let (even, odd) = (polynomial(square, EVEN), polynomial(square, ODD).fmul(x));
    (even.fsub(odd) ^ (random & sign), even.fadd(odd) ^ (random.shl(1) & sign))
}

/// cos(x pi/4) and sin(x pi/4) / x, both over the root of 2, in powers of x squared, to 1e-5.
const EVEN: [f32; 3] = [0.010869497, -0.21796219, 0.70709974];
const ODD: [f32; 3] = [0.001722577, -0.057081357, 0.5553596];

#[cfg(test)]
mod tests {
    use super::*;

    fn radius(word: u32) -> u32 {
        squared_radius(Lanes([word])).fsqrt().first()
    }

    #[test]
    fn radius_matches_the_logarithm() {
        let words =
            (0..32).flat_map(|shift| (1..=999).map(move |n| (u32::MAX / 1000 * n) >> shift));
        for word in words.chain([0, u32::MAX - 4096]) {
            let uniform = f64::from(word >> 1 | 1) / 2f64.powi(31);
            let error = f64::from(f32::from_bits(radius(word))) - (-2.0 * uniform.ln()).sqrt();
            assert!(error.abs() < 4e-5, "{word:#x} is off by {error}");
        }
        assert_eq!(f32::from_bits(radius(u32::MAX)), 0.0);
    }

    #[test]
    fn direction_matches_sine_and_cosine() {
        for word in (0..=u32::MAX).step_by(1_000_003) {
            let angle = (f64::from((word << 2) as i32) / 2f64.powi(31) + 1.0) * 45f64.to_radians();
            let sign = |bit: u32| if word >> bit & 1 == 0 { 1.0 } else { -1.0 };
            let (x, y) = direction(Lanes([word]));
            assert!((f64::from(f32::from_bits(x.first())) - sign(31) * angle.cos()).abs() < 2e-5);
            assert!((f64::from(f32::from_bits(y.first())) - sign(30) * angle.sin()).abs() < 2e-5);
        }
    }
}
