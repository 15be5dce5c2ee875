//! Central moments of each column, in one pass.
//!
//! The state has a row for the mean, and then one for each sum of (x - mean)^p, p = 2, 3, ...
//! A chunk of traces is summed about a pivot of its own, and merged by the binomial theorem. So
//! no large offset is ever raised to a power, and a constant column gives exact zeros.

use crate::compute::Compute;
use crate::traces::{Sample, prefetch};
use pulp::{Simd, WithSimd};

pub const MAX_POWER: usize = 16;

const CHUNK_TRACES: usize = 2048;
const TILE_COLUMNS: usize = 1024;
/// Traces summed in registers between two trips to the accumulators.
const UNROLLED: usize = 8;
/// Converted at once, to be summed from the first-level cache.
const STRIP_COLUMNS: usize = 128;
const PIVOT_TRACES: usize = 8;

/// The sums of (x - centre)^p for one column, from p = 0.
#[derive(Clone, Copy)]
struct PowerSums {
    centre: f64,
    sums: [f64; MAX_POWER + 1],
}

impl PowerSums {
    #[inline(always)]
    fn from_state(count: u64, powers: usize, row: impl Fn(usize) -> f64) -> Self {
        let mut sums = [0.0; MAX_POWER + 1];
        sums[0] = count as f64;
        (2..=powers).for_each(|power| sums[power] = row(power - 1));
        Self { centre: row(0), sums }
    }

    /// A Taylor shift.
    #[inline(always)]
    fn move_centre(&mut self, centre: f64, powers: usize) {
        let step = self.centre - centre;
        for lowest in 1..=powers {
            for power in (lowest..=powers).rev() {
                self.sums[power] += step * self.sums[power - 1];
            }
        }
        self.centre = centre;
    }

    /// Adds `other`, which is not empty, and writes the state's rows.
    #[inline(always)]
    fn merge(mut self, mut other: Self, powers: usize, mut write: impl FnMut(usize, f64)) {
        if self.sums[0] == 0.0 {
            self.centre = other.centre;
        }
        let excess = (other.centre - self.centre) * other.sums[0] + other.sums[1];
        let mean = self.centre + excess / (self.sums[0] + other.sums[0]);
        self.move_centre(mean, powers);
        other.move_centre(mean, powers);
        write(0, mean);
        (2..=powers).for_each(|power| write(power - 1, self.sums[power] + other.sums[power]));
    }
}

/// Adds the state of `other_count` other traces to that of `count` traces.
pub fn merge_moments(
    state: &mut [f64],
    count: u64,
    other: &[f64],
    other_count: u64,
    columns: usize,
) {
    #[inline(always)]
    fn merge(state: &mut [f64], other: &[f64], counts: [u64; 2], columns: usize, powers: usize) {
        for column in 0..columns {
            let own = PowerSums::from_state(counts[0], powers, |row| state[row * columns + column]);
            let other =
                PowerSums::from_state(counts[1], powers, |row| other[row * columns + column]);
            own.merge(other, powers, |row, value| state[row * columns + column] = value);
        }
    }
    match (count, other_count, state.len() / columns) {
        (_, 0, _) => {}
        (0, _, _) => state.copy_from_slice(other),
        // Compiled on its own, with the loops gone: it keeps up with the first-order kernel.
        (_, _, 2) => merge(state, other, [count, other_count], columns, 2),
        (_, _, powers) => merge(state, other, [count, other_count], columns, powers),
    }
}

/// Adds `traces` to the state of `count` traces, which has an even number of rows.
pub fn add_moments<T: Sample>(state: &mut [f64], count: u64, traces: &[&[T]], compute: Compute) {
    let Some(columns) = traces.first().map(|trace| trace.len()) else { return };
    compute.over_columns(state, columns, traces.len(), |range, state| {
        #[cfg(target_arch = "x86_64")]
        if let (2, Some(codes), pulp::Arch::V3(simd)) =
            (state.len(), T::as_codes(traces), compute.arch())
        {
            return add_exact_squares(simd, state, count, codes, range);
        }
        for (chunk_index, chunk) in traces.chunks(CHUNK_TRACES).enumerate() {
            let count = count + (chunk_index * CHUNK_TRACES) as u64;
            for start in (0..range.len()).step_by(TILE_COLUMNS) {
                let tile = Tile {
                    traces: chunk,
                    in_traces: range.start + start,
                    in_state: start,
                    width: TILE_COLUMNS.min(range.len() - start),
                };
                macro_rules! by_rows {
                    ($($powers:literal)*) => {
                        match state.len() {
                            $($powers => compute.arch().dispatch(Job::<T, $powers> { tile, state, count }),)*
                            rows => panic!("a state of {rows} rows"),
                        }
                    };
                }
                by_rows!(2 4 6 8 10 12 14 16);
            }
        }
    });
}

#[cfg(target_arch = "x86_64")]
fn add_exact_squares(
    simd: pulp::x86::V3,
    state: &mut [&mut [f64]],
    count: u64,
    traces: &[&[i16]],
    columns: std::ops::Range<usize>,
) {
    use crate::squares::{CHUNK_TRACES, Totals};
    /// Its partial sums stay in the second-level cache.
    const TILE_COLUMNS: usize = 16384;
    let (added, total) = (traces.len() as f64, (count + traces.len() as u64) as f64);
    for start in (0..columns.len()).step_by(TILE_COLUMNS) {
        let first = columns.start + start;
        let mut totals = Totals::new(first..columns.end.min(first + TILE_COLUMNS));
        simd.vectorize(
            #[inline(always)]
            || {
                for chunk in traces.chunks(CHUNK_TRACES) {
                    totals.add(simd, chunk);
                }
            },
        );
        for (column, (&sum, &squares)) in (start..).zip(totals.sums.iter().zip(&totals.squares)) {
            // About a whole number near the mean, the sums are still exact, and small.
            let pivot = (sum as f64 / added) as i64;
            let excess = sum - pivot * traces.len() as i64;
            let spread = (squares as i64 - pivot * (sum + excess)) as f64;
            let offset = excess as f64 / added;
            let step = (pivot as f64 - state[0][column]) + offset;
            state[0][column] += step * (added / total);
            state[1][column] +=
                spread - offset * excess as f64 + step * step * (count as f64 * added / total);
        }
    }
}

struct Tile<'a, T> {
    traces: &'a [&'a [T]],
    /// The first column.
    in_traces: usize,
    in_state: usize,
    width: usize,
}

struct Job<'a, 'b, T, const POWERS: usize> {
    tile: Tile<'a, T>,
    state: &'a mut [&'b mut [f64]],
    count: u64,
}

impl<T: Sample, const POWERS: usize> WithSimd for Job<'_, '_, T, POWERS> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        self.tile.add_to::<S, POWERS>(simd, self.state, self.count);
    }
}

impl<T: Sample> Tile<'_, T> {
    #[inline(always)]
    fn add_to<S: Simd, const POWERS: usize>(&self, simd: S, state: &mut [&mut [f64]], count: u64) {
        let pivots = self.pivots();
        let mut sums = [[0.0; TILE_COLUMNS]; POWERS];
        let mut strip = [[0.0; STRIP_COLUMNS]; UNROLLED];
        let mut blocks = self.traces.chunks(UNROLLED).peekable();
        while let Some(traces) = blocks.next() {
            for start in (0..self.width).step_by(STRIP_COLUMNS) {
                let pivots = &pivots[start..self.width.min(start + STRIP_COLUMNS)];
                for next in blocks.peek().copied().unwrap_or_default() {
                    prefetch(&next[self.in_traces + start..][..pivots.len()]);
                }
                #[cfg(target_arch = "x86_64")]
                if add_codes(simd, traces, self.in_traces + start, pivots, &mut sums, start) {
                    continue;
                }
                fill(&mut strip, traces, self.in_traces + start, pivots);
                add_powers(
                    simd,
                    &mut sums,
                    start,
                    #[inline(always)]
                    |row, vector| S::as_simd_f64s(&strip[row]).0[vector],
                );
            }
        }

        for (column, &centre) in pivots[..self.width].iter().enumerate() {
            let mut chunk = PowerSums { centre, sums: [self.traces.len() as f64; MAX_POWER + 1] };
            (0..POWERS).for_each(|row| chunk.sums[row + 1] = sums[row][column]);
            let column = self.in_state + column;
            let own = PowerSums::from_state(count, POWERS, |row| state[row][column]);
            own.merge(chunk, POWERS, |row, value| state[row][column] = value);
        }
    }

    /// The mean of the first few traces; exactly their value if they agree.
    #[inline(always)]
    fn pivots(&self) -> [f64; TILE_COLUMNS] {
        let few = &self.traces[..self.traces.len().min(PIVOT_TRACES)];
        let first = &few[0][self.in_traces..][..self.width];
        let mut pivots = [0.0; TILE_COLUMNS];
        for trace in few {
            for ((pivot, &x), &first) in pivots.iter_mut().zip(&trace[self.in_traces..]).zip(first)
            {
                *pivot += Into::<f64>::into(x) - Into::<f64>::into(first);
            }
        }
        for (pivot, &first) in pivots.iter_mut().zip(first) {
            *pivot = Into::<f64>::into(first) + *pivot / few.len() as f64;
        }
        pivots
    }
}

type Strip = [[f64; STRIP_COLUMNS]; UNROLLED];

/// Rows beyond the traces become zero, which adds nothing to any sum.
#[inline(always)]
fn fill<T: Sample>(strip: &mut Strip, traces: &[&[T]], first_column: usize, pivots: &[f64]) {
    for (row, trace) in strip.iter_mut().zip(traces) {
        for ((deviation, &x), pivot) in row.iter_mut().zip(&trace[first_column..]).zip(pivots) {
            *deviation = Into::<f64>::into(x) - pivot;
        }
    }
    strip[traces.len()..].fill([0.0; STRIP_COLUMNS]);
}

/// Converts a whole strip of codes in registers. False if it is anything else.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn add_codes<S: Simd, T: Sample, const POWERS: usize>(
    simd: S,
    traces: &[&[T]],
    first_column: usize,
    pivots: &[f64],
    sums: &mut [[f64; TILE_COLUMNS]; POWERS],
    start: usize,
) -> bool {
    let Some(&v3) = (&simd as &dyn std::any::Any).downcast_ref::<pulp::x86::V3>() else {
        return false;
    };
    let codes = T::as_codes(traces).and_then(|codes| <&[_; UNROLLED]>::try_from(codes).ok());
    let (Some(codes), Ok(pivots)) = (codes, <&[f64; STRIP_COLUMNS]>::try_from(pivots)) else {
        return false;
    };
    let rows = codes.map(|trace| trace[first_column..][..STRIP_COLUMNS].as_chunks::<4>().0);
    add_powers(
        v3,
        sums,
        start,
        #[inline(always)]
        |row, vector| {
            let words = v3.sse4_1._mm_cvtepi16_epi32(pulp::cast([rows[row][vector], [0; 4]]));
            v3.sub_f64s(
                pulp::cast(v3.avx._mm256_cvtepi32_pd(words)),
                pulp::cast(pivots.as_chunks::<4>().0[vector]),
            )
        },
    );
    true
}

#[inline(always)]
fn add_powers<S: Simd, const POWERS: usize>(
    simd: S,
    sums: &mut [[f64; TILE_COLUMNS]; POWERS],
    start: usize,
    deviation: impl Fn(usize, usize) -> S::f64s,
) {
    for vector in 0..STRIP_COLUMNS / S::F64_LANES {
        let mut totals = [simd.splat_f64s(0.0); POWERS];
        for (total, sum) in totals.iter_mut().zip(&*sums) {
            *total = S::as_simd_f64s(&sum[start..][..STRIP_COLUMNS]).0[vector];
        }
        for row in 0..UNROLLED {
            // Each upper power is a product of two lower ones, fused into its addition.
            let mut lower = [deviation(row, vector); POWERS];
            for power in 1..POWERS / 2 {
                lower[power] = simd.mul_f64s(lower[power / 2], lower[(power - 1) / 2]);
            }
            for power in 0..POWERS / 2 {
                let upper = &mut totals[POWERS / 2 + power];
                *upper = simd.mul_add_e_f64s(lower[power], lower[POWERS / 2 - 1], *upper);
                totals[power] = simd.add_f64s(totals[power], lower[power]);
            }
        }
        for (total, sum) in totals.into_iter().zip(&mut *sums) {
            S::as_mut_simd_f64s(&mut sum[start..][..STRIP_COLUMNS]).0[vector] = total;
        }
    }
}
