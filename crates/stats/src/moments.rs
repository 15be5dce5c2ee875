//! Central moments of each column, in one pass.
//!
//! The state has a row for the mean, and then one for each sum of (x - mean)^p, p = 2, 3, ...
//! A chunk of traces is summed about a pivot of its own, and merged by the binomial theorem. So
//! no large offset is ever raised to a power, and a constant column gives exact zeros.

use crate::traces::{Compute, Sample};

pub const MAX_POWER: usize = 16;

const CHUNK_TRACES: usize = 1024;
const TILE_COLUMNS: usize = 256;
/// Traces summed in registers between two trips to the accumulators.
const UNROLLED: usize = 4;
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
    let powers = state.len() / columns;
    for column in (0..columns).filter(|_| other_count > 0) {
        let own = PowerSums::from_state(count, powers, |row| state[row * columns + column]);
        let other = PowerSums::from_state(other_count, powers, |row| other[row * columns + column]);
        own.merge(other, powers, |row, value| state[row * columns + column] = value);
    }
}

/// Adds `traces` to the state of `count` traces, which has an even number of rows.
pub fn add_moments<T: Sample>(state: &mut [f64], count: u64, traces: &[&[T]], compute: Compute) {
    let Some(columns) = traces.first().map(|trace| trace.len()) else { return };
    compute.over_columns(state, columns, traces.len(), |range, state| {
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
                            $($powers => compute.arch().dispatch(
                                #[inline(always)]
                                || tile.add_to::<$powers>(state, count),
                            ),)*
                            rows => panic!("a state of {rows} rows"),
                        }
                    };
                }
                by_rows!(2 4 6 8 10 12 14 16);
            }
        }
    });
}

struct Tile<'a, T> {
    traces: &'a [&'a [T]],
    /// The first column.
    in_traces: usize,
    in_state: usize,
    width: usize,
}

impl<T: Sample> Tile<'_, T> {
    #[inline(always)]
    fn add_to<const POWERS: usize>(&self, state: &mut [&mut [f64]], count: u64) {
        let pivots = self.pivots();
        let mut sums = [[0.0; TILE_COLUMNS]; POWERS];
        let (unrolled, rest) = self.traces.as_chunks::<UNROLLED>();
        for traces in unrolled {
            self.add_powers(traces, &pivots, &mut sums);
        }
        for trace in rest {
            self.add_powers(&[trace], &pivots, &mut sums);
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

    #[inline(always)]
    fn add_powers<const POWERS: usize, const TRACES: usize>(
        &self,
        traces: &[&[T]; TRACES],
        pivots: &[f64; TILE_COLUMNS],
        sums: &mut [[f64; TILE_COLUMNS]; POWERS],
    ) {
        let width = self.width.min(TILE_COLUMNS);
        let traces: [_; TRACES] =
            std::array::from_fn(|row| &traces[row][self.in_traces..][..width]);
        for column in 0..width {
            let mut deviations = [0.0; TRACES];
            for row in 0..TRACES {
                deviations[row] = Into::<f64>::into(traces[row][column]) - pivots[column];
            }
            let mut powers = deviations;
            for sum in sums.iter_mut() {
                for row in 0..TRACES {
                    sum[column] += powers[row];
                    powers[row] *= deviations[row];
                }
            }
        }
    }
}
