//! Each key guess's strongest covariance with any column, for a model of (known byte XOR guess).
//!
//! Over all guesses, the covariances of a column are an XOR convolution of its class sums with the
//! model. Two Walsh-Hadamard transforms give that in 17 operations a guess, where a matrix product
//! takes 512. They run in single precision, and only find where each guess peaks. The value there
//! is then computed in double precision, so that guesses which tie still do.

use crate::class_sums::STRIP_COLUMNS;
use crate::compute::{Compute, in_parallel};
use crate::traces::prefetch_at;
use pulp::{Simd, cast};
use std::hint::black_box;

pub const BYTE_VALUES: usize = 256;
/// Columns transformed at once.
const LANES: usize = 8;
type Lanes = [f32; LANES];
/// One labelling's sums for a strip of columns.
type Strip<S> = [[S; STRIP_COLUMNS]; BYTE_VALUES];

#[repr(align(64))]
struct Rows([Lanes; BYTE_VALUES]);

/// A type of class sum, and its way to (sum - count · mean) · scale in single precision. A large
/// mean must be taken off before the precision is lowered.
pub trait Standardise: Copy + Sync + Into<f64> {
    /// A class's count, and the means and scales of some columns, in the forms that are needed.
    type Count: Copy;
    type Columns;

    fn count(count: f64) -> Self::Count;
    fn columns(means: &[f64; LANES], scales: &[f64; LANES]) -> Self::Columns;
    fn standardised(sums: [Self; LANES], count: Self::Count, columns: &Self::Columns) -> Lanes;
}

impl Standardise for f64 {
    type Count = f64;
    type Columns = [[f64; LANES]; 2];

    fn count(count: f64) -> f64 {
        count
    }

    #[inline(always)]
    fn columns(means: &[f64; LANES], scales: &[f64; LANES]) -> Self::Columns {
        [*means, *scales]
    }

    #[inline(always)]
    fn standardised(sums: [f64; LANES], count: f64, [means, scales]: &Self::Columns) -> Lanes {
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
    type Columns = ([i32; LANES], Lanes, Lanes);

    fn count(count: f64) -> Self::Count {
        (count as i32, count as f32)
    }

    #[inline(always)]
    fn columns(means: &[f64; LANES], scales: &[f64; LANES]) -> Self::Columns {
        let wholes = means.map(|mean| (mean + 0.5f64.copysign(mean)) as i32);
        let fractions = std::array::from_fn(|lane| (means[lane] - f64::from(wholes[lane])) as f32);
        // Opaque, or the compiler follows these scalars into the loop and leaves that scalar too.
        black_box((wholes, fractions, scales.map(|scale| scale as f32)))
    }

    #[inline(always)]
    fn standardised(sums: [i32; LANES], count: Self::Count, columns: &Self::Columns) -> Lanes {
        let ((whole_count, count), (wholes, fractions, scales)) = (count, columns);
        let mut values = [0.0; LANES];
        for lane in 0..LANES {
            let excess = (sums[lane] - whole_count * wholes[lane]) as f32;
            values[lane] = (excess - count * fractions[lane]) * scales[lane];
        }
        values
    }
}

/// The class sums of traces with 256 classes, and what standardises their columns.
pub struct ByteSums<'a, S> {
    /// As `add_class_sums` leaves them.
    pub sums: &'a [S],
    /// Labellings x classes.
    pub counts: &'a [f64],
    /// Like `scales`, this has a value for each column of each strip.
    pub means: &'a [f64],
    pub scales: &'a [f64],
}

/// Fills `peaks`, labellings x guesses, with the largest over the columns of
/// |scale · Σ model[class ^ guess] · (sum - count · mean)|.
pub fn xor_peaks<S: Standardise>(
    sums: &ByteSums<S>,
    model: &[f64; BYTE_VALUES],
    peaks: &mut [f64],
    compute: Compute,
) {
    let spectrum = spectrum(model);
    let peaks = peaks.as_chunks_mut::<BYTE_VALUES>().0;
    let each = peaks.len().div_ceil(compute.threads_for(sums.sums.len()));
    in_parallel((0..).step_by(each).zip(peaks.chunks_mut(each)), |(first, peaks)| {
        for (labelling, peaks) in (first..).zip(peaks) {
            let columns = match compute.arch() {
                #[cfg(target_arch = "x86_64")]
                pulp::Arch::V3(simd) => simd.vectorize(
                    #[inline(always)]
                    || sums.peak_columns(simd, black_box(1.0), labelling, &spectrum),
                ),
                _ => sums.peak_columns(pulp::Scalar256b, 1.0, labelling, &spectrum),
            };
            // In the order of the columns, so that each strip is fetched once.
            let mut places: Vec<_> = columns.into_iter().zip(0..).collect();
            places.sort_unstable();
            for (column, guess) in places {
                peaks[guess] = sums.covariance(labelling, column, model, guess).abs();
            }
        }
    });
}

/// The model's transform, up to a factor. Its mean is left out, as it adds nothing but rounding.
fn spectrum(model: &[f64; BYTE_VALUES]) -> [f32; BYTE_VALUES] {
    let mut spectrum = *model;
    for bit in (0..8).map(|place| 1 << place) {
        for low in (0..BYTE_VALUES).filter(|index| index & bit == 0) {
            let (a, b) = (spectrum[low], spectrum[low | bit]);
            (spectrum[low], spectrum[low | bit]) = (a + b, a - b);
        }
    }
    spectrum[0] = 0.0;
    let largest = spectrum.iter().fold(f64::MIN_POSITIVE, |largest, x| largest.max(x.abs()));
    spectrum.map(|x| (x / largest) as f32)
}

impl<S: Standardise> ByteSums<'_, S> {
    #[inline(always)]
    fn strip(&self, index: usize, labelling: usize) -> Option<&Strip<S>> {
        let strips = self.sums.as_chunks().0.as_chunks().0;
        strips.get(index * (self.counts.len() / BYTE_VALUES) + labelling)
    }

    #[inline(always)]
    fn counts(&self, labelling: usize) -> &[f64; BYTE_VALUES] {
        &self.counts.as_chunks().0[labelling]
    }

    #[inline(always)]
    fn covariance(
        &self,
        labelling: usize,
        column: usize,
        model: &[f64; BYTE_VALUES],
        guess: usize,
    ) -> f64 {
        let strip = self.strip(column / STRIP_COLUMNS, labelling).expect("a column of the sums");
        let (counts, mean) = (self.counts(labelling), self.means[column]);
        // Four sums, so that no addition waits for the one before it.
        let mut products = [0.0; 4];
        for first in (0..BYTE_VALUES / 4).map(|quarter| 4 * quarter) {
            for (offset, product) in products.iter_mut().enumerate() {
                let class = first + offset;
                let deviation = strip[class][column % STRIP_COLUMNS].into() - counts[class] * mean;
                *product += model[(class ^ guess) % BYTE_VALUES] * deviation;
            }
        }
        products.iter().sum::<f64>() * self.scales[column]
    }

    /// For each guess, the column at which it peaks. The vectors of `simd` have [`LANES`] floats.
    /// See [`butterflies`] for `one`.
    #[inline(always)]
    fn peak_columns<V: Simd>(
        &self,
        simd: V,
        one: f32,
        labelling: usize,
        spectrum: &[f32; BYTE_VALUES],
    ) -> Vec<usize> {
        let counts = self.counts(labelling).map(S::count);
        let mut rows = Rows([[0.0; LANES]; BYTE_VALUES]);
        let (mut leaders, one) = ([Leaders::default(); BYTE_VALUES], simd.splat_f32s(one));
        let columns = self.means.as_chunks::<LANES>().0.iter().zip(self.scales.as_chunks().0);
        for (group, (means, scales)) in columns.enumerate() {
            let (index, part) = (group * LANES / STRIP_COLUMNS, group % (STRIP_COLUMNS / LANES));
            let strip = self.strip(index, labelling).expect("a strip for each mean");
            let next = self.strip(index + 1, labelling).unwrap_or(strip);
            let columns = S::columns(means, scales);

            // The transform takes the bits of a class three, three and two at a time, as many as
            // fit in the registers, and its inverse takes them in the opposite order.
            for first in (0..32).map(|eighth| 8 * eighth) {
                let mut values = [one; 8];
                for (row, value) in values.iter_mut().enumerate() {
                    let sums = strip[first + row].as_chunks().0[part];
                    *value = cast(S::standardised(sums, counts[first + row], &columns));
                    // A barrier, or the compiler vectorises down the rows and not along them.
                    black_box(());
                }
                butterflies(simd, one, &mut values);
                rows.store::<V, 8>(first, 1, values);
            }
            rows.transform_middle_bits(simd, one);
            for first in 0..64 {
                let mut values = rows.load::<V, 4>(simd, first, 64);
                butterflies(simd, one, &mut values);
                for (row, value) in values.iter_mut().enumerate() {
                    *value = simd.mul_f32s(*value, simd.splat_f32s(spectrum[first + 64 * row]));
                }
                butterflies(simd, one, &mut values);
                rows.store::<V, 4>(first, 64, values);
                prefetch_row(next, 128 * part + first);
            }
            rows.transform_middle_bits(simd, one);
            for first in (0..32).map(|eighth| 8 * eighth) {
                let mut values = rows.load::<V, 8>(simd, first, 1);
                butterflies(simd, one, &mut values);
                for (row, &value) in values.iter().enumerate() {
                    leaders[first + row].update(simd, value, simd.splat_f32s(group as f32));
                }
                prefetch_row(next, 128 * part + 64 + first / 4);
                prefetch_row(next, 128 * part + 65 + first / 4);
            }
        }
        leaders.iter().map(Leaders::column).collect()
    }
}

/// The next strip is asked for a row at a time, so that memory works while this one is transformed.
#[inline(always)]
fn prefetch_row<S>(strip: &Strip<S>, class: usize) {
    for line in 0..size_of::<[S; STRIP_COLUMNS]>() / 64 {
        prefetch_at(strip.as_ptr().wrapping_add(class).wrapping_byte_add(64 * line));
    }
}

/// For each lane: a guess's largest magnitude so far, and the group of columns that had it.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Leaders {
    magnitudes: [f32; LANES],
    /// Floats hold these indices exactly for any sums that fit in memory.
    groups: [f32; LANES],
}

impl Leaders {
    #[inline(always)]
    fn update<V: Simd>(&mut self, simd: V, values: V::f32s, group: V::f32s) {
        let magnitudes = simd.abs_f32s(values);
        let is_larger = simd.greater_than_f32s(magnitudes, cast(self.magnitudes));
        // Groups only rise, so a maximum of floats can stand for a choice. That, or a maximum of
        // integers, would be compiled to masked stores, which AMD's processors make slowly.
        let if_larger = simd.and_u32s(cast(is_larger), cast(group));
        self.groups = cast(simd.max_f32s(cast(if_larger), cast(self.groups)));
        self.magnitudes = cast(simd.max_f32s(magnitudes, cast(self.magnitudes)));
    }

    fn column(&self) -> usize {
        let by_magnitude =
            |&a: &usize, &b: &usize| self.magnitudes[a].total_cmp(&self.magnitudes[b]);
        let lane = (0..LANES).max_by(by_magnitude).unwrap_or(0);
        self.groups[lane] as usize * LANES + lane
    }
}

impl Rows {
    #[inline(always)]
    fn load<V: Simd, const COUNT: usize>(
        &self,
        simd: V,
        first: usize,
        stride: usize,
    ) -> [V::f32s; COUNT] {
        let mut values = [simd.splat_f32s(0.0); COUNT];
        for (row, value) in values.iter_mut().enumerate() {
            *value = cast(self.0[first + stride * row]);
        }
        values
    }

    #[inline(always)]
    fn store<V: Simd, const COUNT: usize>(
        &mut self,
        first: usize,
        stride: usize,
        values: [V::f32s; COUNT],
    ) {
        for (row, &value) in values.iter().enumerate() {
            self.0[first + stride * row] = cast(value);
        }
    }

    /// Bits 3 to 5 of the row's index.
    #[inline(always)]
    fn transform_middle_bits<V: Simd>(&mut self, simd: V, one: V::f32s) {
        for above in 0..4 {
            for below in 0..8 {
                let first = 64 * above + below;
                let mut values = self.load::<V, 8>(simd, first, 8);
                butterflies(simd, one, &mut values);
                self.store::<V, 8>(first, 8, values);
            }
        }
    }
}

/// The Walsh-Hadamard transform of a few rows, lane by lane.
///
/// Where the compiler cannot see that `one` is 1, each difference is a fused multiplication. The
/// result is the same, and a processor with separate multipliers then keeps those busy too.
#[inline(always)]
fn butterflies<V: Simd, const COUNT: usize>(simd: V, one: V::f32s, values: &mut [V::f32s; COUNT]) {
    for place in 0..COUNT.ilog2() {
        for pair in 0..COUNT / 2 {
            let low = (pair >> place << (place + 1)) + pair % (1 << place);
            let high = low + (1 << place);
            let (a, b) = (values[low], values[high]);
            values[low] = simd.add_f32s(a, b);
            values[high] = simd.negate_mul_add_e_f32s(one, b, a);
        }
    }
}
