//! The sums of xy, x²y and x²y² over all pairs of columns, exactly, for ADC codes.
//!
//! x is a code less a whole pivot, and x² is split into two 12-bit halves. All nine products of
//! those three planes are then 16-bit multiplications, four times as many at once as in floats.

use crate::traces::Compute;
use pulp::x86::V3;
use std::arch::x86_64::*;

/// The largest x, and so about the largest half of x².
const LARGEST: i32 = 4095;
const HALF_BITS: u32 = 12;
const WIDTH: usize = 16;

/// Two traces at sixteen columns: for x and the high and low half of x², a pair for each column.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Step([[[i16; 2]; WIDTH]; 3]);
/// Of each plane of one column with each plane of sixteen.
type Products = [[[i32; WIDTH]; 3]; 3];
/// For sixteen columns against sixteen: xy, x²y, xy² and x²y².
type Tile = [[[f64; WIDTH]; 4]; WIDTH];

/// Fills `sums`, 3 x columns x columns, for x = code - pivot. False, and `sums` is untouched, if
/// there is no AVX2 or an x is too large.
pub fn sum_pairs(traces: &[&[i16]], pivots: &[i16], sums: &mut [f64], compute: Compute) -> bool {
    let pulp::Arch::V3(simd) = compute.arch() else { return false };
    let Some((panels, largest)) = pack(traces, pivots, compute) else { return false };
    let steps = traces.len().div_ceil(2);
    let panels: Vec<_> = panels.chunks(steps).collect();
    // The low half reaches 2048 whatever x is, and the high half no further than x.
    let run = (i32::MAX / (2 * largest.max(1 << (HALF_BITS - 1)).pow(2))) as usize;
    let has_vnni = is_x86_feature_detected!("avx512vnni");
    let strip = |second: usize| -> Vec<Tile> {
        let tile = |first: &&[Step]| {
            let mut tile = [[[0.0; WIDTH]; 4]; WIDTH];
            for (xs, ys) in first.chunks(run).zip(panels[second].chunks(run)) {
                match has_vnni {
                    // SAFETY: the instructions were detected just above.
                    true => unsafe { add_tile_vnni(xs, ys, &mut tile) },
                    false => add_tile_avx2(simd, xs, ys, &mut tile),
                }
            }
            tile
        };
        panels[..=second].iter().map(tile).collect()
    };
    let threads = compute.threads.clamp(1, panels.len());
    let strips: Vec<Vec<_>> = std::thread::scope(|scope| {
        let (strip, count) = (&strip, panels.len());
        let share = move |thread| (thread..count).step_by(threads).map(strip).collect();
        let helpers: Vec<_> =
            (1..threads).map(|thread| scope.spawn(move || share(thread))).collect();
        [share(0)]
            .into_iter()
            .chain(helpers.into_iter().map(|helper| helper.join().unwrap()))
            .collect()
    });
    for second in 0..panels.len() {
        for (first, tile) in strips[second % threads][second / threads].iter().enumerate() {
            scatter(tile, WIDTH * first, WIDTH * second, pivots.len(), sums);
        }
    }
    true
}

/// A panel for each sixteen columns, and the largest |x|.
fn pack(traces: &[&[i16]], pivots: &[i16], compute: Compute) -> Option<(Vec<Step>, i32)> {
    let (steps, count) = (traces.len().div_ceil(2), pivots.len().div_ceil(WIDTH));
    let mut panels = vec![Step::default(); count * steps];
    let mut rows = [vec![0; WIDTH * count], vec![0; WIDTH * count]];
    let mut largest = 0;
    compute.vectorised(
        #[inline(always)]
        || {
            for (step, pair) in traces.chunks(2).enumerate() {
                rows[1].fill(0);
                for (row, trace) in rows.iter_mut().zip(pair) {
                    for ((x, &code), &pivot) in row.iter_mut().zip(*trace).zip(pivots) {
                        *x = i32::from(code) - i32::from(pivot);
                        largest = largest.max(x.abs());
                    }
                }
                let [even, odd] = rows.each_ref().map(|row| row.as_chunks::<WIDTH>().0);
                for (panel, (even, odd)) in even.iter().zip(odd).enumerate() {
                    let mut words = [[0; WIDTH]; 3];
                    for column in 0..WIDTH {
                        let (even, odd) = (planes(even[column]), planes(odd[column]));
                        for plane in 0..3 {
                            words[plane][column] = even[plane] & 0xffff | odd[plane] << 16;
                        }
                    }
                    panels[panel * steps + step] = Step(pulp::cast(words));
                }
            }
        },
    );
    (largest <= LARGEST).then_some((panels, largest))
}

#[inline(always)]
fn planes(x: i32) -> [i32; 3] {
    let square = x.wrapping_mul(x);
    let high = square.wrapping_add(1 << (HALF_BITS - 1)) >> HALF_BITS;
    [x, high, square.wrapping_sub(high << HALF_BITS)]
}

fn add_tile_avx2(simd: V3, xs: &[Step], ys: &[Step], tile: &mut Tile) {
    simd.vectorize(
        #[inline(always)]
        || {
            for (column, sums) in tile.iter_mut().enumerate() {
                let mut halves = [[[simd.avx._mm256_setzero_si256(); 2]; 3]; 3];
                for half in 0..2 {
                    let mut products = [[simd.avx._mm256_setzero_si256(); 3]; 3];
                    for (x, y) in xs.iter().zip(ys) {
                        let y: [__m256i; 3] =
                            y.0.each_ref().map(|plane| pulp::cast(plane.as_chunks::<8>().0[half]));
                        for (row, plane) in products.iter_mut().zip(&x.0) {
                            let x = simd.avx._mm256_set1_epi32(pulp::cast(plane[column]));
                            for (sum, y) in row.iter_mut().zip(y) {
                                *sum = simd
                                    .avx2
                                    ._mm256_add_epi32(*sum, simd.avx2._mm256_madd_epi16(x, y));
                            }
                        }
                    }
                    for (both, &product) in
                        halves.as_flattened_mut().iter_mut().zip(products.as_flattened())
                    {
                        both[half] = product;
                    }
                }
                add_joined(pulp::cast(halves), sums);
            }
        },
    );
}

#[target_feature(enable = "avx512f,avx512vnni")]
fn add_tile_vnni(xs: &[Step], ys: &[Step], tile: &mut Tile) {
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
        add_joined(unsafe { std::mem::transmute::<[[__m512i; 3]; 3], Products>(products) }, sums);
    }
}

#[inline(always)]
fn add_joined(products: Products, sums: &mut [[f64; WIDTH]; 4]) {
    for lane in 0..WIDTH {
        let at = |x: usize, y: usize| f64::from(products[x][y][lane]);
        let joined = |high: f64, low: f64| high * f64::from(1 << HALF_BITS) + low;
        sums[0][lane] += at(0, 0);
        sums[1][lane] += joined(at(1, 0), at(2, 0));
        sums[2][lane] += joined(at(0, 1), at(0, 2));
        sums[3][lane] += joined(joined(at(1, 1), at(1, 2)), joined(at(2, 1), at(2, 2)));
    }
}

fn scatter(tile: &Tile, first: usize, second: usize, columns: usize, sums: &mut [f64]) {
    for (x, [xy, xxy, xyy, xxyy]) in (first..columns).zip(tile) {
        for (lane, y) in (second..columns).take(WIDTH).enumerate() {
            for (matrix, (there, back)) in
                [(xy, xy), (xxy, xyy), (xxyy, xxyy)].into_iter().enumerate()
            {
                sums[(matrix * columns + x) * columns + y] = there[lane];
                sums[(matrix * columns + y) * columns + x] = back[lane];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The Python tests reach only the widest kernel that the processor has.
    #[test]
    fn the_avx2_kernel_equals_plain_sums() {
        let Some(simd) = V3::try_new() else { return };
        let code = |trace: usize, column: usize| {
            ((trace * 977 + column * column * 613) % 8191) as i16 - 4095
        };
        let traces: Vec<Vec<_>> =
            (0..63).map(|trace| (0..WIDTH).map(|column| code(trace, column)).collect()).collect();
        let rows: Vec<_> = traces.iter().map(Vec::as_slice).collect();
        let (panel, _) = pack(&rows, &[0; WIDTH], Compute { threads: 1, portable: false }).unwrap();
        let mut tile = [[[0.0; WIDTH]; 4]; WIDTH];
        add_tile_avx2(simd, &panel, &panel, &mut tile);
        for (x, y) in (0..WIDTH).flat_map(|x| (0..WIDTH).map(move |y| (x, y))) {
            for (sums, (p, q)) in tile[x].iter().zip([(1, 1), (2, 1), (1, 2), (2, 2)]) {
                let plain: i64 = traces
                    .iter()
                    .map(|row| i64::from(row[x]).pow(p) * i64::from(row[y]).pow(q))
                    .sum();
                assert_eq!(sums[y], plain as f64);
            }
        }
    }
}
