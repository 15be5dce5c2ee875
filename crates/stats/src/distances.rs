//! Sums of products with the model "Hamming distance of table[first ^ guess] from second", where
//! `first` and `second` are two known bytes, for all 256 guesses at once.
//!
//! With bits as ±1, a distance is 4 less half the inner product of its two bytes. So the traces of
//! each value of `first` are summed eight times, signed by each bit of `second`. The sums over all
//! guesses are then eight XOR convolutions, which share one inverse Walsh-Hadamard transform.

use crate::compute::{Compute, in_parallel};
use crate::traces::prefetch_at;
use crate::xor_peaks::{BYTE_VALUES, Rows, butterflies};
use pulp::Simd;
use pulp::bytemuck::{cast_slice, pod_read_unaligned};

/// So many columns are copied at once, to where they stay in cache.
const BLOCK_COLUMNS: usize = 32;

/// For each bit of the table: its transform as ±1, scaled to give the distance less 4.
type Spectra = [[f32; BYTE_VALUES]; 8];

fn sign(byte: u8, bit: usize) -> f32 {
    1.0 - 2.0 * f32::from(byte >> bit & 1)
}

fn spectra(table: &[u8; BYTE_VALUES]) -> Spectra {
    std::array::from_fn(|bit| {
        std::array::from_fn(|mask| {
            let term = |x: usize| sign(table[x], bit) * sign((x & mask).count_ones() as u8, 0);
            (0..BYTE_VALUES).map(term).sum::<f32>() / -(2.0 * BYTE_VALUES as f32)
        })
    })
}

/// One labelling's traces, in the order of their first byte.
struct Sorted {
    rows: Vec<u32>,
    signs: Vec<[f32; 8]>,
    ends: [usize; BYTE_VALUES],
}

impl Sorted {
    fn new(firsts: &[u8], seconds: &[u8]) -> Self {
        let mut rows = Vec::from_iter(0..firsts.len() as u32);
        rows.sort_by_key(|&row| firsts[row as usize]);
        let signs = |&row: &u32| std::array::from_fn(|bit| sign(seconds[row as usize], bit));
        let end = |class| rows.partition_point(|&row| usize::from(firsts[row as usize]) <= class);
        Self { signs: rows.iter().map(signs).collect(), ends: std::array::from_fn(end), rows }
    }
}

/// The two known bytes of each trace, both as labellings x traces.
pub struct BytePairs<'a> {
    pub firsts: &'a [u8],
    pub seconds: &'a [u8],
}

/// Adds the sums of (distance - 4) · sample to `products`, labellings x guesses x columns. The
/// samples should be about zero, since single precision serves within one call.
pub fn add_distance_products(
    products: &mut [f64],
    traces: &[&[f32]],
    bytes: &BytePairs,
    table: &[u8; BYTE_VALUES],
    compute: Compute,
) {
    let Some(columns) = traces.first().map(|trace| trace.len()) else { return };
    let pairs = bytes.firsts.chunks(traces.len()).zip(bytes.seconds.chunks(traces.len()));
    let sorted: Vec<_> = pairs.map(|(firsts, seconds)| Sorted::new(firsts, seconds)).collect();
    let (spectra, each) =
        (spectra(table), sorted.len().div_ceil(compute.threads_for(products.len())));
    let shares = sorted.chunks(each).zip(products.chunks_mut(each * BYTE_VALUES * columns));
    in_parallel(shares, |(sorted, products)| match compute.arch() {
        #[cfg(target_arch = "x86_64")]
        pulp::Arch::V3(simd) => simd.vectorize(
            #[inline(always)]
            || add::<_, 8>(simd, std::hint::black_box(1.0), products, traces, sorted, &spectra),
        ),
        _ => add::<_, 4>(pulp::Scalar128b, 1.0, products, traces, sorted, &spectra),
    });
}

/// Adds, for each labelling and guess, the sum of distance - 4 and that of its square.
pub fn add_distance_moments(
    moments: &mut [[f64; 2]],
    bytes: &BytePairs,
    table: &[u8; BYTE_VALUES],
    compute: Compute,
) {
    let count = bytes.firsts.len() / (moments.len() / BYTE_VALUES);
    let outputs: Vec<[u8; BYTE_VALUES]> =
        (0..BYTE_VALUES).map(|first| std::array::from_fn(|guess| table[first ^ guess])).collect();
    for (labelling, moments) in moments.chunks_mut(BYTE_VALUES).enumerate() {
        let (mut sums, mut squares) = ([0i32; BYTE_VALUES], [0i32; BYTE_VALUES]);
        compute.vectorised(
            #[inline(always)]
            || {
                for row in labelling * count..(labelling + 1) * count {
                    let outputs = &outputs[usize::from(bytes.firsts[row])];
                    for guess in 0..BYTE_VALUES {
                        let excess = (outputs[guess] ^ bytes.seconds[row]).count_ones() as i32 - 4;
                        sums[guess] += excess;
                        squares[guess] += excess * excess;
                    }
                }
            },
        );
        for (guess, [sum, square]) in moments.iter_mut().enumerate() {
            *sum += f64::from(sums[guess]);
            *square += f64::from(squares[guess]);
        }
    }
}

/// The vectors of `simd` have `LANES` floats. See [`butterflies`] for `one`.
#[inline(always)]
fn add<V: Simd, const LANES: usize>(
    simd: V,
    one: f32,
    products: &mut [f64],
    traces: &[&[f32]],
    sorted: &[Sorted],
    spectra: &Spectra,
) {
    let (zero, one, columns) = (simd.splat_f32s(0.0), simd.splat_f32s(one), traces[0].len());
    let mut strips = vec![zero; BLOCK_COLUMNS / LANES * traces.len()];
    let mut planes: Vec<_> = (0..8).map(|_| Rows::<V>([zero; BYTE_VALUES])).collect();
    let mut total = Rows::<V>([zero; BYTE_VALUES]);
    for start in (0..columns).step_by(BLOCK_COLUMNS) {
        let end = columns.min(start + BLOCK_COLUMNS);
        for (row, trace) in traces.iter().enumerate() {
            let mut piece = [0.0; BLOCK_COLUMNS];
            piece[..end - start].copy_from_slice(&trace[start..end]);
            for (strip, lanes) in piece.as_chunks::<LANES>().0.iter().enumerate() {
                strips[strip * traces.len() + row] = pod_read_unaligned(cast_slice(lanes));
            }
        }
        for (sorted, products) in sorted.iter().zip(products.chunks_mut(BYTE_VALUES * columns)) {
            for (strip, first) in strips.chunks(traces.len()).zip((start..end).step_by(LANES)) {
                let mut from = 0;
                for (class, &to) in sorted.ends.iter().enumerate() {
                    prefetch_at(products.as_ptr().wrapping_add(class * columns + first + LANES));
                    let mut sums = [zero; 8];
                    for (&row, signs) in sorted.rows[from..to].iter().zip(&sorted.signs[from..to]) {
                        let values = strip[row as usize];
                        for (sum, &sign) in sums.iter_mut().zip(signs) {
                            *sum = simd.mul_add_e_f32s(simd.splat_f32s(sign), values, *sum);
                        }
                    }
                    for (plane, sum) in planes.iter_mut().zip(sums) {
                        plane.0[class] = sum;
                    }
                    from = to;
                }
                convolve(simd, one, &mut planes, spectra, &mut total);
                for (guess, values) in total.0.iter().enumerate() {
                    let values: &[f32] = cast_slice(std::slice::from_ref(values));
                    let sums = &mut products[guess * columns..][first..end];
                    match sums.first_chunk_mut::<LANES>() {
                        Some(whole) => add_to(whole, values),
                        None => add_to(sums, values),
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn add_to(sums: &mut [f64], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum += f64::from(value));
}

/// Leaves the sum of the planes' convolutions in `total`, and spoils the planes.
#[inline(always)]
fn convolve<V: Simd>(
    simd: V,
    one: V::f32s,
    planes: &mut [Rows<V>],
    spectra: &Spectra,
    total: &mut Rows<V>,
) {
    for plane in planes.iter_mut() {
        plane.transform_low_bits(simd, one);
        plane.transform_middle_bits(simd, one);
    }
    for first in 0..64 {
        let mut sums = [simd.splat_f32s(0.0); 4];
        for (plane, spectrum) in planes.iter().zip(spectra) {
            let mut values = plane.load::<4>(first, 64);
            butterflies(simd, one, &mut values);
            for (row, sum) in sums.iter_mut().enumerate() {
                let factor = simd.splat_f32s(spectrum[first + 64 * row]);
                *sum = simd.mul_add_e_f32s(factor, values[row], *sum);
            }
        }
        butterflies(simd, one, &mut sums);
        total.store::<4>(first, 64, sums);
    }
    total.transform_middle_bits(simd, one);
    total.transform_low_bits(simd, one);
}
