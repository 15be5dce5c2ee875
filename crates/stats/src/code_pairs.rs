//! The sums of xy, x²y and x²y² over all pairs of columns, exactly, for ADC codes.
//!
//! x is a code less a whole pivot, and x² is split into two 12-bit halves. All nine products of
//! those three planes are then 16-bit multiplications, four times as many at once as in floats.

use crate::compute::{Compute, SimdLevel, in_parallel};
use crate::pair_sums::{ColumnSums, Merge, PairSums, Tile, WIDTH, bands};
use crate::traces::prefetch_at;
use std::arch::x86_64::*;
use std::sync::Mutex;

/// The largest x, and so about the largest half of x².
const LARGEST: i32 = 4095;
const HALF_BITS: u32 = 12;
/// Steps summed at once. So many fit 32 bits whatever the codes, and those of two panels stay in
/// the first-level cache.
const RUN: usize = 64;
const _: () = assert!(2 * RUN as i64 * (LARGEST as i64).pow(2) <= i32::MAX as i64);

/// Two traces at sixteen columns: for x and the high and low half of x², a pair for each column.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Step([[[i16; 2]; WIDTH]; 3]);
/// Of each plane of one column with each plane of several others.
type Products<const LANES: usize> = [[[i32; LANES]; 3]; 3];

/// Adds at least one trace to the state; the caller adds to the count. False, and the state is
/// untouched, if AVX2 may not be used or a code lies too far from its column's mean.
pub fn add_code_pairs(state: PairSums<&mut [f64]>, traces: &[&[i16]], compute: Compute) -> bool {
    let add_tile = match compute.cap.min(SimdLevel::of_host()) {
        SimdLevel::Portable => return false,
        SimdLevel::Avx2 => add_tile_avx2,
        SimdLevel::Avx512 => add_tile_vnni,
    };
    let Some(Packed { panels, columns }) = pack(traces, compute) else { return false };
    let panels: Vec<_> = panels.chunks(traces.len().div_ceil(2)).collect();
    let merge = Mutex::new(Merge::new(state, traces.len() as u64, &columns));
    let threads = compute.threads.clamp(1, bands(columns.len()).count());
    let waiting = Mutex::new(bands(columns.len()));
    let next_band = || waiting.lock().expect("no other thread has panicked").next();
    in_parallel(0..threads, |_| {
        let mut tiles = Vec::new();
        while let Some(band) = next_band() {
            tiles.clear();
            tiles.resize(band.len(), [[[0.0; WIDTH]; 4]; WIDTH]);
            for (&(first, second), tile) in band.iter().zip(&mut tiles) {
                let y_columns = WIDTH.min(columns.len() - WIDTH * second);
                for (xs, ys) in panels[first].chunks(RUN).zip(panels[second].chunks(RUN)) {
                    // SAFETY: the kernel was chosen for a level that the processor has.
                    unsafe { add_tile(xs, ys, y_columns, tile) };
                }
            }
            let mut merge = merge.lock().expect("no other thread has panicked");
            compute.vectorised(
                #[inline(always)]
                || {
                    for (&(first, second), tile) in band.iter().zip(&tiles) {
                        merge.add(first, second, tile);
                    }
                },
            );
        }
    });
    true
}

struct Packed {
    /// The steps of the first sixteen columns, then those of the next sixteen, and so on.
    panels: Vec<Step>,
    columns: Vec<ColumnSums>,
}

/// None if an x is too large. Each column's pivot is the whole number nearest to its mean.
fn pack(traces: &[&[i16]], compute: Compute) -> Option<Packed> {
    let (width, steps) = (traces[0].len(), traces.len().div_ceil(2));
    let mut packed = None;
    compute.vectorised(
        #[inline(always)]
        || {
            let mut totals = vec![0; width];
            for trace in traces {
                for (total, &code) in totals.iter_mut().zip(*trace) {
                    *total += i64::from(code);
                }
            }
            let nearest = |&total: &i64| (total as f64 / traces.len() as f64).round() as i32;
            let pivots: Vec<_> = totals.iter().map(nearest).collect();

            let mut panels = vec![Step::default(); width.div_ceil(WIDTH) * steps];
            let mut rows = [0, 1].map(|_| vec![0; width.next_multiple_of(WIDTH)]);
            let (mut squares, mut largest) = (vec![0; width], 0);
            for (step, pair) in traces.chunks(2).enumerate() {
                rows[1].fill(0);
                for (row, trace) in rows.iter_mut().zip(pair) {
                    let codes = trace.iter().zip(&pivots);
                    for ((x, square), (&code, pivot)) in row.iter_mut().zip(&mut squares).zip(codes)
                    {
                        *x = i32::from(code) - pivot;
                        *square += i64::from(x.wrapping_mul(*x));
                        largest = largest.max(x.abs());
                    }
                }
                if largest > LARGEST {
                    return;
                }
                let [even, odd] = rows.each_ref().map(|row| row.as_chunks::<WIDTH>().0);
                for (panel, (even, odd)) in even.iter().zip(odd).enumerate() {
                    panels[panel * steps + step] = Step::of(even, odd);
                }
            }
            let column = |index: usize| ColumnSums {
                centre: f64::from(pivots[index]),
                sum: (totals[index] - traces.len() as i64 * i64::from(pivots[index])) as f64,
                squares: squares[index] as f64,
            };
            packed = Some(Packed { panels, columns: (0..width).map(column).collect() });
        },
    );
    packed
}

impl Step {
    #[inline(always)]
    fn of(even: &[i32; WIDTH], odd: &[i32; WIDTH]) -> Self {
        let mut words = [[0; WIDTH]; 3];
        for column in 0..WIDTH {
            let (even, odd) = (planes(even[column]), planes(odd[column]));
            for plane in 0..3 {
                words[plane][column] = even[plane] & 0xffff | odd[plane] << 16;
            }
        }
        Self(pulp::cast(words))
    }
}

#[inline(always)]
fn planes(x: i32) -> [i32; 3] {
    let square = x.wrapping_mul(x);
    let high = square.wrapping_add(1 << (HALF_BITS - 1)) >> HALF_BITS;
    [x, high, square.wrapping_sub(high << HALF_BITS)]
}

/// Only the first `y_columns` of `ys` are columns of the traces; the rest is zero.
#[target_feature(enable = "avx2,fma")]
fn add_tile_avx2(xs: &[Step], ys: &[Step], y_columns: usize, tile: &mut Tile) {
    // Half of the lanes at a time: nine sums and their operands fill the sixteen registers.
    for half in (0..2).filter(|half| 8 * half < y_columns) {
        for (column, sums) in tile.iter_mut().enumerate() {
            prefetch_next_run([xs, ys], WIDTH * half + column);
            let mut products = [[_mm256_setzero_si256(); 3]; 3];
            for (x, y) in xs.iter().zip(ys) {
                for (row, x_plane) in products.iter_mut().zip(&x.0) {
                    let x = _mm256_set1_epi32(pulp::cast(x_plane[column]));
                    for (sum, y_plane) in row.iter_mut().zip(&y.0) {
                        let y = pulp::cast(y_plane.as_chunks::<8>().0[half]);
                        *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(x, y));
                    }
                }
            }
            // Opaque, as in the kernel below.
            add_joined::<8>(pulp::cast(std::hint::black_box(products)), sums, 8 * half);
        }
    }
}

/// Asks for one of 32 parts of the steps that follow these runs in their panels.
#[inline(always)]
fn prefetch_next_run(runs: [&[Step]; 2], part: usize) {
    const STEPS: usize = RUN / 32;
    for run in runs {
        let first = run.as_ptr_range().end.wrapping_add(STEPS * part);
        for line in 0..STEPS * size_of::<Step>() / 64 {
            prefetch_at(first.wrapping_byte_add(64 * line));
        }
    }
}

#[target_feature(enable = "avx512f,avx512vnni")]
fn add_tile_vnni(xs: &[Step], ys: &[Step], _y_columns: usize, tile: &mut Tile) {
    for (column, sums) in tile.iter_mut().enumerate() {
        let mut products = [[_mm512_setzero_si512(); 3]; 3];
        for (x, y) in xs.iter().zip(ys) {
            // SAFETY: both are 192 bytes of plain integers.
            let y = unsafe { std::mem::transmute::<Step, [__m512i; 3]>(*y) };
            for (row, plane) in products.iter_mut().zip(&x.0) {
                let x = _mm512_set1_epi32(pulp::cast(plane[column]));
                for (sum, y) in row.iter_mut().zip(y) {
                    *sum = _mm512_dpwssd_epi32(*sum, x, y);
                }
            }
        }
        // Opaque, or the compiler keeps some of the sums in memory all through the loop.
        let products = std::hint::black_box(products);
        // SAFETY: both are 576 bytes of plain integers.
        let products =
            unsafe { std::mem::transmute::<[[__m512i; 3]; 3], Products<WIDTH>>(products) };
        add_joined(products, sums, 0);
    }
}

#[inline(always)]
fn add_joined<const LANES: usize>(
    products: Products<LANES>,
    sums: &mut [[f64; WIDTH]; 4],
    first_lane: usize,
) {
    for lane in 0..LANES {
        let at = |x: usize, y: usize| f64::from(products[x][y][lane]);
        let joined = |high: f64, low: f64| high.mul_add(f64::from(1 << HALF_BITS), low);
        // A low half is at most 2048, so these two together are no larger than the others.
        let mixed = f64::from(products[1][2][lane] + products[2][1][lane]);
        sums[0][first_lane + lane] += at(0, 0);
        sums[1][first_lane + lane] += joined(at(1, 0), at(2, 0));
        sums[2][first_lane + lane] += joined(at(0, 1), at(0, 2));
        sums[3][first_lane + lane] += joined(joined(at(1, 1), mixed), at(2, 2));
    }
}
