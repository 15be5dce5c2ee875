//! Readies class sums for a transform in single precision.

use std::hint::black_box;

/// A type of class sum, and its way to (sum - count · mean) · scale in single precision. A large
/// mean must be taken off before the precision is lowered.
pub trait Standardise: Copy + Sync + Into<f64> {
    /// A class's count, and the means and scales of some columns, in the forms that are needed.
    type Count: Copy;
    type Columns<const LANES: usize>;

    fn count(count: f64) -> Self::Count;
    fn columns<const LANES: usize>(
        means: &[f64; LANES],
        scales: &[f64; LANES],
    ) -> Self::Columns<LANES>;
    fn standardised<const LANES: usize>(
        sums: [Self; LANES],
        count: Self::Count,
        columns: &Self::Columns<LANES>,
    ) -> [f32; LANES];
}

impl Standardise for f64 {
    type Count = f64;
    type Columns<const LANES: usize> = [[f64; LANES]; 2];

    fn count(count: f64) -> f64 {
        count
    }

    #[inline(always)]
    fn columns<const LANES: usize>(
        means: &[f64; LANES],
        scales: &[f64; LANES],
    ) -> Self::Columns<LANES> {
        [*means, *scales]
    }

    #[inline(always)]
    fn standardised<const LANES: usize>(
        sums: [f64; LANES],
        count: f64,
        [means, scales]: &Self::Columns<LANES>,
    ) -> [f32; LANES] {
        let mut values = [0.0; LANES];
        for lane in 0..LANES {
            values[lane] = ((sums[lane] - count * means[lane]) * scales[lane]) as f32;
        }
        values
    }
}

impl Standardise for i32 {
    type Count = (i32, f32);
    /// The whole part of each mean, its fraction, and the scale.
    type Columns<const LANES: usize> = ([i32; LANES], [f32; LANES], [f32; LANES]);

    fn count(count: f64) -> Self::Count {
        (count as i32, count as f32)
    }

    #[inline(always)]
    fn columns<const LANES: usize>(
        means: &[f64; LANES],
        scales: &[f64; LANES],
    ) -> Self::Columns<LANES> {
        let wholes = means.map(|mean| (mean + 0.5f64.copysign(mean)) as i32);
        let fractions = std::array::from_fn(|lane| (means[lane] - f64::from(wholes[lane])) as f32);
        // Opaque, or the compiler follows these scalars into the loop and leaves that scalar too.
        black_box((wholes, fractions, scales.map(|scale| scale as f32)))
    }

    #[inline(always)]
    fn standardised<const LANES: usize>(
        sums: [i32; LANES],
        count: Self::Count,
        columns: &Self::Columns<LANES>,
    ) -> [f32; LANES] {
        let ((whole_count, count), (wholes, fractions, scales)) = (count, columns);
        let mut values = [0.0; LANES];
        for lane in 0..LANES {
            let excess = (sums[lane] - whole_count * wholes[lane]) as f32;
            values[lane] = (excess - count * fractions[lane]) * scales[lane];
        }
        values
    }
}
