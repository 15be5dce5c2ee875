//! The state of the bivariate test, and how the sums of further traces are merged into it.
//!
//! Both sides are moved to their joint mean and added, a tile of pairs at a time. So an update
//! goes through the state once, which is most of its cost when the traces are few.

use crate::compute::Compute;
use crate::traces::prefetch;

pub const WIDTH: usize = 16;
/// For sixteen columns x against sixteen columns y: the sums of xy, x²y, xy² and x²y².
pub type Tile = [[[f64; WIDTH]; 4]; WIDTH];
/// For each matrix of the state: which of a tile's four sums it has at (x, y), and which at (y, x).
const PLACES: [(usize, usize); 3] = [(0, 0), (1, 2), (3, 3)];

/// Of `count` traces. With x and y two columns less their means, `sums` holds three matrices of
/// columns x columns: the sums of xy, x²y and x²y².
pub struct PairSums<Floats> {
    pub count: u64,
    pub mean: Floats,
    pub sums: Floats,
}

/// With x a column less its centre: the sums of x and of x².
#[derive(Clone, Copy)]
pub struct ColumnSums {
    pub centre: f64,
    pub sum: f64,
    pub squares: f64,
}

/// Adds the state of other traces, of which there is at least one. The caller adds the counts.
pub fn merge_pairs(state: PairSums<&mut [f64]>, other: PairSums<&[f64]>, compute: Compute) {
    let columns = other.mean.len();
    let mut merge = Merge::new(state, other.count, &column_sums(other.mean, other.sums));
    compute.vectorised(
        #[inline(always)]
        || {
            let mut tile = [[[0.0; WIDTH]; 4]; WIDTH];
            for (first, second) in bands(columns).flatten() {
                for matrix in other.sums.chunks_exact(columns * columns) {
                    prefetch_tile(matrix, columns, first, second + 1);
                }
                // Of the other side, only x²y is read from the mirror image.
                prefetch_tile(&other.sums[columns * columns..], columns, second + 1, first);
                read_tile(other.sums, columns, first, second, &mut tile);
                merge.add(first, second, &tile);
            }
        },
    );
}

/// The tiles on and above the diagonal, as indices of groups of sixteen columns, in bands of rows.
/// Within a band, neighbours follow each other in the mirror image too, and share its cache lines.
pub fn bands(columns: usize) -> impl Iterator<Item = Vec<(usize, usize)>> {
    const HEIGHT: usize = 4;
    let groups = columns.div_ceil(WIDTH);
    (0..groups).step_by(HEIGHT).map(move |top| {
        let column = move |second: usize| {
            (top..(top + HEIGHT).min(second + 1)).map(move |first| (first, second))
        };
        (top..groups).flat_map(column).collect()
    })
}

fn column_sums(mean: &[f64], sums: &[f64]) -> Vec<ColumnSums> {
    let diagonal = sums.iter().step_by(mean.len() + 1);
    let about_mean = |(&centre, &squares)| ColumnSums { centre, sum: 0.0, squares };
    mean.iter().zip(diagonal).map(about_mean).collect()
}

/// A merge under way. It is complete once each tile of [`bands`] has been added.
pub struct Merge<'a> {
    sums: &'a mut [f64],
    columns: usize,
    own: Vec<Shift>,
    other: Vec<Shift>,
    /// Room for the tile at hand.
    tile: Tile,
}

impl<'a> Merge<'a> {
    /// Sets the state's mean to the joint one.
    pub fn new(state: PairSums<&'a mut [f64]>, other_count: u64, other: &[ColumnSums]) -> Self {
        let own = column_sums(state.mean, state.sums);
        let share = other_count as f64 / (state.count + other_count) as f64;
        for (mean, other) in state.mean.iter_mut().zip(other) {
            *mean += (other.centre - *mean + other.sum / other_count as f64) * share;
        }
        Self {
            sums: state.sums,
            columns: own.len(),
            own: Shift::all(&own, state.count, state.mean),
            other: Shift::all(other, other_count, state.mean),
            tile: [[[0.0; WIDTH]; 4]; WIDTH],
        }
    }

    /// Takes the other traces' sums for the `first` sixteen columns against the `second` sixteen.
    #[inline(always)]
    pub fn add(&mut self, first: usize, second: usize, other: &Tile) {
        for matrix in self.sums.chunks_exact(self.columns * self.columns) {
            prefetch_tile(matrix, self.columns, first, second + 1);
            prefetch_tile(matrix, self.columns, second + 1, first);
        }
        read_tile(self.sums, self.columns, first, second, &mut self.tile);
        for (x, (own, other)) in self.tile.iter_mut().zip(other).enumerate() {
            let moved_own = self.own[first].apply(x, &self.own[second], own);
            let moved_other = self.other[first].apply(x, &self.other[second], other);
            let moved = moved_own.as_flattened().iter().zip(moved_other.as_flattened());
            for (total, (own, other)) in own.as_flattened_mut().iter_mut().zip(moved) {
                *total = own + other;
            }
        }
        write_tile(self.sums, self.columns, first, second, &self.tile);
    }
}

/// What it takes to move the centres of sixteen columns, from x to x + step.
#[derive(Default)]
struct Shift {
    step: [f64; WIDTH],
    sum: [f64; WIDTH],
    squares: [f64; WIDTH],
    moved_sum: [f64; WIDTH],
    moved_squares: [f64; WIDTH],
}

impl Shift {
    fn all(columns: &[ColumnSums], count: u64, new_centres: &[f64]) -> Vec<Self> {
        let of_sixteen = |(columns, new_centres): (&[ColumnSums], &[f64])| {
            let mut shift = Self::default();
            for (lane, (column, new_centre)) in columns.iter().zip(new_centres).enumerate() {
                let step = column.centre - new_centre;
                let moved_sum = column.sum + count as f64 * step;
                shift.step[lane] = step;
                shift.sum[lane] = column.sum;
                shift.squares[lane] = column.squares;
                shift.moved_sum[lane] = moved_sum;
                shift.moved_squares[lane] = column.squares + step * (column.sum + moved_sum);
            }
            shift
        };
        columns.chunks(WIDTH).zip(new_centres.chunks(WIDTH)).map(of_sixteen).collect()
    }

    /// Moves the sums of our column `x` with each column of `ys`: first in y, and then in x.
    #[inline(always)]
    fn apply(&self, x: usize, ys: &Self, sums: &[[f64; WIDTH]; 4]) -> [[f64; WIDTH]; 4] {
        let mut moved = [[0.0; WIDTH]; 4];
        for y in 0..WIDTH {
            let (x_step, y_step) = (self.step[x], ys.step[y]);
            let xy = sums[0][y] + y_step * self.sum[x];
            let xxy = sums[1][y] + y_step * self.squares[x];
            let xyy = sums[2][y] + y_step * (sums[0][y] + xy);
            let xxyy = sums[3][y] + y_step * (sums[1][y] + xxy);
            moved[0][y] = xy + x_step * ys.moved_sum[y];
            moved[1][y] = xxy + x_step * (xy + moved[0][y]);
            moved[2][y] = xyy + x_step * ys.moved_squares[y];
            moved[3][y] = xxyy + x_step * (xyy + moved[2][y]);
        }
        moved
    }
}

/// The columns in the group of sixteen with this index.
#[inline(always)]
fn group(index: usize, columns: usize) -> std::ops::Range<usize> {
    columns.min(WIDTH * index)..columns.min(WIDTH * (index + 1))
}

/// Asks for a tile of one matrix.
#[inline(always)]
fn prefetch_tile(matrix: &[f64], columns: usize, first: usize, second: usize) {
    for x in group(first, columns) {
        prefetch(&matrix[x * columns..][group(second, columns)]);
    }
}

/// The part of a row of a matrix that lies in a group of columns. Beyond the last column it is 0.
#[inline(always)]
fn read_piece(row: &[f64], group: usize) -> [f64; WIDTH] {
    let rest = &row[WIDTH * group..];
    rest.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0.0; WIDTH];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    })
}

#[inline(always)]
fn write_piece(row: &mut [f64], group: usize, piece: &[f64; WIDTH]) {
    let rest = &mut row[WIDTH * group..];
    match rest.first_chunk_mut() {
        Some(whole) => *whole = *piece,
        None => rest.copy_from_slice(&piece[..rest.len()]),
    }
}

/// Where the tile reaches beyond the last column, it is left with values that mean nothing.
#[inline(always)]
fn read_tile(sums: &[f64], columns: usize, first: usize, second: usize, tile: &mut Tile) {
    let row =
        |matrix: usize, index: usize| &sums[(matrix * columns + index) * columns..][..columns];
    for (x, pieces) in group(first, columns).zip(&mut *tile) {
        for (matrix, (place, _)) in PLACES.into_iter().enumerate() {
            pieces[place] = read_piece(row(matrix, x), second);
        }
    }
    for (lane, y) in (0..WIDTH).zip(group(second, columns)) {
        for (pieces, yyx) in tile.iter_mut().zip(read_piece(row(1, y), first)) {
            pieces[2][lane] = yyx;
        }
    }
}

#[inline(always)]
fn write_tile(sums: &mut [f64], columns: usize, first: usize, second: usize, tile: &Tile) {
    for (matrix, (place, mirrored)) in sums.chunks_exact_mut(columns * columns).zip(PLACES) {
        for (x, pieces) in group(first, columns).zip(tile) {
            write_piece(&mut matrix[x * columns..][..columns], second, &pieces[place]);
        }
        for (lane, y) in (0..WIDTH).zip(group(second, columns)) {
            let mut piece = [0.0; WIDTH];
            piece.iter_mut().zip(tile).for_each(|(sum, pieces)| *sum = pieces[mirrored][lane]);
            if first == second {
                // This tile has each pair twice, rounded differently. Keeping one of the two
                // leaves xy and x²y² exactly symmetric.
                piece[lane..].copy_from_slice(&tile[lane][place][lane..]);
            }
            write_piece(&mut matrix[y * columns..][..columns], first, &piece);
        }
    }
}
