//! Each key guess's strongest covariance with any column, for a model of (known byte XOR guess).
//!
//! Over all guesses, the covariances of a column are an XOR convolution of its class sums with the
//! model. Two Walsh-Hadamard transforms give that in 17 operations a guess, where a matrix product
//! takes 512. They run in single precision, and only find where each guess peaks. The value there
//! is then computed in double precision, so that guesses which tie still do.

use crate::class_sums::STRIP_COLUMNS;
use crate::compute::{Compute, in_parallel};
use crate::standardise::Standardise;
use crate::traces::prefetch_at;
use pulp::bytemuck::{cast_slice, pod_read_unaligned};
use pulp::{Simd, cast};
use std::hint::black_box;

pub const BYTE_VALUES: usize = 256;
/// One labelling's sums for a strip of columns.
type Strip<S> = [[S; STRIP_COLUMNS]; BYTE_VALUES];

/// A value for each class or guess, in as many columns as are transformed at once.
#[repr(align(64))]
pub(crate) struct Rows<V: Simd>(pub [V::f32s; BYTE_VALUES]);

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

/// Fills `peaks`, labellings x guesses, with scale · Σ model[class ^ guess] · (sum - count · mean)
/// where that is farthest from zero, and with that column.
pub fn xor_peaks<S: Standardise>(
    sums: &ByteSums<S>,
    model: &[f64; BYTE_VALUES],
    peaks: &mut [[f64; 2]],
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
                    || sums.peak_columns::<_, 8>(simd, black_box(1.0), labelling, &spectrum),
                ),
                _ => sums.peak_columns::<_, 4>(pulp::Scalar128b, 1.0, labelling, &spectrum),
            };
            // In the order of the columns, so that each strip is fetched once.
            let mut places: Vec<_> = columns.into_iter().zip(0..).collect();
            places.sort_unstable();
            for (column, guess) in places {
                peaks[guess] = [sums.covariance(labelling, column, model, guess), column as f64];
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

    /// For each guess, the column at which it peaks. The vectors of `simd` have `LANES` floats.
    /// See [`butterflies`] for `one`.
    #[inline(always)]
    fn peak_columns<V: Simd, const LANES: usize>(
        &self,
        simd: V,
        one: f32,
        labelling: usize,
        spectrum: &[f32; BYTE_VALUES],
    ) -> Vec<usize> {
        let counts = self.counts(labelling).map(S::count);
        let (zero, one) = (simd.splat_f32s(0.0), simd.splat_f32s(one));
        let mut rows = Rows::<V>([zero; BYTE_VALUES]);
        let mut leaders = [Leaders::<V> { magnitudes: zero, groups: zero }; BYTE_VALUES];
        let columns = self.means.as_chunks::<LANES>().0.iter().zip(self.scales.as_chunks().0);
        for (group, (means, scales)) in columns.enumerate() {
            let (index, part) = (group * LANES / STRIP_COLUMNS, group % (STRIP_COLUMNS / LANES));
            let strip = self.strip(index, labelling).expect("a strip for each mean");
            let next = self.strip(index + 1, labelling).unwrap_or(strip);
            let ahead = part * BYTE_VALUES * LANES / STRIP_COLUMNS;
            let columns = S::columns(means, scales);

            // The transform takes the bits of a class three, three and two at a time, as many as
            // fit in the registers, and its inverse takes them in the opposite order.
            for first in (0..32).map(|eighth| 8 * eighth) {
                let mut values = [zero; 8];
                for (row, value) in values.iter_mut().enumerate() {
                    let sums = strip[first + row].as_chunks().0[part];
                    let lanes = S::standardised(sums, counts[first + row], &columns);
                    *value = pod_read_unaligned(cast_slice(&lanes));
                    keep_rows_apart();
                }
                butterflies(simd, one, &mut values);
                rows.store::<8>(first, 1, values);
            }
            rows.transform_middle_bits(simd, one);
            for first in 0..64 {
                let mut values = rows.load::<4>(first, 64);
                butterflies(simd, one, &mut values);
                for (row, value) in values.iter_mut().enumerate() {
                    *value = simd.mul_f32s(*value, simd.splat_f32s(spectrum[first + 64 * row]));
                }
                butterflies(simd, one, &mut values);
                rows.store::<4>(first, 64, values);
                prefetch_row(next, ahead + first);
            }
            rows.transform_middle_bits(simd, one);
            for first in (0..32).map(|eighth| 8 * eighth) {
                let mut values = rows.load::<8>(first, 1);
                butterflies(simd, one, &mut values);
                for (row, &value) in values.iter().enumerate() {
                    leaders[first + row].update(simd, value, simd.splat_f32s(group as f32));
                    keep_rows_apart();
                }
                prefetch_row(next, ahead + 64 + first / 4);
                prefetch_row(next, ahead + 65 + first / 4);
            }
        }
        leaders.iter().map(Leaders::column).collect()
    }
}

/// A barrier in a loop over rows. Without it the compiler may build its vectors down the rows and
/// not along them, at the cost of many shuffles.
#[inline(always)]
fn keep_rows_apart() {
    black_box(());
}

/// The next strip is asked for a row at a time, so that memory works while this one is transformed.
#[inline(always)]
fn prefetch_row<S>(strip: &Strip<S>, class: usize) {
    for line in 0..size_of::<[S; STRIP_COLUMNS]>() / 64 {
        prefetch_at(strip.as_ptr().wrapping_add(class).wrapping_byte_add(64 * line));
    }
}

/// For each lane: a guess's largest magnitude so far, and the group of columns that had it.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Leaders<V: Simd> {
    magnitudes: V::f32s,
    /// Floats hold these indices exactly for any sums that fit in memory.
    groups: V::f32s,
}

impl<V: Simd> Leaders<V> {
    #[inline(always)]
    fn update(&mut self, simd: V, values: V::f32s, group: V::f32s) {
        let magnitudes = simd.abs_f32s(values);
        let is_larger = simd.greater_than_f32s(magnitudes, self.magnitudes);
        // Groups only rise, so a maximum of floats can stand for a choice. That, or a maximum of
        // integers, would be compiled to masked stores, which AMD's processors make slowly.
        let if_larger = simd.and_u32s(cast(is_larger), cast(group));
        self.groups = simd.max_f32s(cast(if_larger), self.groups);
        self.magnitudes = simd.max_f32s(magnitudes, self.magnitudes);
    }

    fn column(&self) -> usize {
        let [magnitudes, groups] = [&self.magnitudes, &self.groups]
            .map(|vector| cast_slice::<_, f32>(std::slice::from_ref(vector)));
        let by_magnitude = |&a: &usize, &b: &usize| magnitudes[a].total_cmp(&magnitudes[b]);
        let lane = (0..magnitudes.len()).max_by(by_magnitude).unwrap_or(0);
        groups[lane] as usize * groups.len() + lane
    }
}

impl<V: Simd> Rows<V> {
    #[inline(always)]
    pub(crate) fn load<const COUNT: usize>(&self, first: usize, stride: usize) -> [V::f32s; COUNT] {
        let mut values = [self.0[first]; COUNT];
        for (row, value) in values.iter_mut().enumerate() {
            *value = self.0[first + stride * row];
        }
        values
    }

    #[inline(always)]
    pub(crate) fn store<const COUNT: usize>(
        &mut self,
        first: usize,
        stride: usize,
        values: [V::f32s; COUNT],
    ) {
        for (row, &value) in values.iter().enumerate() {
            self.0[first + stride * row] = value;
        }
    }

    /// Bits 0 to 2 of the row's index.
    #[inline(always)]
    pub(crate) fn transform_low_bits(&mut self, simd: V, one: V::f32s) {
        for first in (0..32).map(|eighth| 8 * eighth) {
            let mut values = self.load::<8>(first, 1);
            butterflies(simd, one, &mut values);
            self.store::<8>(first, 1, values);
        }
    }

    /// Bits 3 to 5 of the row's index.
    #[inline(always)]
    pub(crate) fn transform_middle_bits(&mut self, simd: V, one: V::f32s) {
        for above in 0..4 {
            for below in 0..8 {
                let first = 64 * above + below;
                let mut values = self.load::<8>(first, 8);
                butterflies(simd, one, &mut values);
                self.store::<8>(first, 8, values);
            }
        }
    }
}

/// The Walsh-Hadamard transform of a few rows, lane by lane.
///
/// Where the compiler cannot see that `one` is 1, each difference is a fused multiplication. The
/// result is the same, and a processor with separate multipliers then keeps those busy too.
#[inline(always)]
pub(crate) fn butterflies<V: Simd, const COUNT: usize>(
    simd: V,
    one: V::f32s,
    values: &mut [V::f32s; COUNT],
) {
    keep_rows_apart();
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
