//! The sum of the traces in each class, for several labellings at once. Any hypothesis that is a
//! function of the class can then be correlated without the traces.
//!
//! A tile of traces is copied to where it stays in cache, and each class's rows are summed in
//! registers. Codes are summed in 16 bits for as long as that cannot overflow. Two labellings with
//! few classes share a pass, over the classes of their pairs.
//!
//! The sums are stored strip by strip, so that all that is known of a few columns lies together.
//! With many classes they outgrow the caches, and are then read and written in order.

use crate::compute::{Compute, in_parallel};
use crate::traces::{Sample, prefetch, prefetch_at};
use std::ops::{AddAssign, Range};

pub const STRIP_COLUMNS: usize = 16;
/// With no more traces than this in any class, its sum of codes fits 32 bits, even less a mean.
pub const MOST_CODES_IN_32_BITS: usize = 32767;

const CHUNK_TRACES: usize = 3456;
pub const TILE_COLUMNS: usize = 64;
/// Copied together, since memory is slow to give one tile's short pieces of rows.
const TILES_AT_ONCE: usize = 16;
/// How far ahead rows of the traces, and rows of the sums, are asked for.
const ROWS_AHEAD: usize = 4;
const SUMS_AHEAD: usize = 8;
/// With more classes, or fewer traces, a pair of labels has too few rows to pay.
const MOST_PAIRED_CLASSES: usize = 16;
const FEWEST_PAIRED_TRACES: usize = 1500;

/// One or two labellings, and a chunk's rows in the order of their labels.
struct Pass {
    /// Where its first labelling starts within a strip of the sums.
    first_row: usize,
    is_pair: bool,
    rows: Vec<u16>,
    /// Where each class, or pair of classes, ends in `rows`.
    ends: Vec<usize>,
}

impl Pass {
    fn new(first_row: usize, classes: usize, labels: &[&[u8]]) -> Self {
        let key = |row: usize| {
            labels.iter().fold(0, |key, labels| key * classes + usize::from(labels[row]))
        };
        let mut ends = vec![0; classes.pow(labels.len() as u32)];
        (0..labels[0].len()).for_each(|row| ends[key(row)] += 1);
        ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
        let mut rows = vec![0; labels[0].len()];
        for row in 0..rows.len() {
            let end = &mut ends[key(row)];
            rows[*end] = row as u16;
            *end += 1;
        }
        Self { first_row, is_pair: labels.len() == 2, rows, ends }
    }

    /// Adds a tile of traces to that tile's `sums`. A pair needs a row of `parts` for each class of
    /// both labellings.
    #[inline(always)]
    fn add<T: Sample, S: AddAssign + From<T::Wide>>(
        &self,
        arch: pulp::Arch,
        tile: &[Row<T>],
        run: usize,
        parts: &mut [Row<T::Wide>],
        sums: &mut [[S; STRIP_COLUMNS]],
    ) {
        let (classes, mut start) = (parts.len() / 2, 0);
        if !self.is_pair {
            for (row, &end) in (self.first_row..).zip(&self.ends) {
                if start < end {
                    add_row(sums, row, &T::sum_rows(arch, tile, &self.rows[start..end], run));
                }
                start = end;
            }
            return;
        }
        parts.fill(Row([T::Wide::default(); TILE_COLUMNS]));
        for (first, ends) in self.ends.chunks(classes).enumerate() {
            for (second, &end) in ends.iter().enumerate() {
                let both = T::sum_rows(arch, tile, &self.rows[start..end], run);
                for part in [first, classes + second] {
                    parts[part].0.iter_mut().zip(both).for_each(|(total, sum)| *total += sum);
                }
                start = end;
            }
        }
        for (row, part) in (self.first_row..).zip(parts) {
            add_row(sums, row, &part.0);
        }
    }
}

/// Adds to the same row of each strip of a tile's sums.
#[inline(always)]
fn add_row<Wide: Copy, S: AddAssign + From<Wide>>(
    sums: &mut [[S; STRIP_COLUMNS]],
    row: usize,
    values: &[Wide; TILE_COLUMNS],
) {
    let strip_rows = sums.len() / (TILE_COLUMNS / STRIP_COLUMNS);
    for (strip, values) in values.as_chunks::<STRIP_COLUMNS>().0.iter().enumerate() {
        prefetch_at(sums.as_ptr().wrapping_add(strip * strip_rows + row + SUMS_AHEAD));
        for (total, &value) in sums[strip * strip_rows + row].iter_mut().zip(values) {
            *total += value.into();
        }
    }
}

/// `sums` is strips x labellings x classes x [`STRIP_COLUMNS`], for a whole number of tiles. What
/// lies beyond the last column stays zero. `labels` is labellings x traces, each below `classes`.
pub fn add_class_sums<T: Sample, S: Send + AddAssign + From<T::Wide>>(
    sums: &mut [S],
    classes: usize,
    traces: &[&[T]],
    labels: &[u8],
    compute: Compute,
) {
    let Some(columns) = traces.first().map(|trace| trace.len()) else { return };
    // Of equal lengths, since each chunk costs a trip through all of the sums.
    let chunk_traces = traces.len().div_ceil(traces.len().div_ceil(CHUNK_TRACES));
    let passes_of = |(first, chunk): (usize, &[&[T]])| -> Vec<Pass> {
        let labels: Vec<_> =
            labels.chunks(traces.len()).map(|all| &all[first..][..chunk.len()]).collect();
        let together =
            1 + usize::from(classes <= MOST_PAIRED_CLASSES && chunk.len() >= FEWEST_PAIRED_TRACES);
        let groups = (0..).step_by(together * classes).zip(labels.chunks(together));
        groups.map(|(row, labels)| Pass::new(row, classes, labels)).collect()
    };
    let passes: Vec<_> =
        (0..).step_by(chunk_traces).zip(traces.chunks(chunk_traces)).map(passes_of).collect();

    let (sums, tile_count) = (sums.as_chunks_mut().0, columns.div_ceil(TILE_COLUMNS));
    let sums_per_tile = sums.len() / tile_count;
    let tiles_each = tile_count.div_ceil(compute.threads_for(traces.len() * columns));
    let shares = sums.chunks_mut(tiles_each * sums_per_tile);
    in_parallel((0..).step_by(tiles_each * TILE_COLUMNS).zip(shares), |(first_column, sums)| {
        let mut tiles = vec![
            Row([T::default(); TILE_COLUMNS]);
            TILES_AT_ONCE.min(tiles_each) * tile_rows(chunk_traces)
        ];
        let mut parts = vec![Row([T::Wide::default(); TILE_COLUMNS]); 2 * classes];
        // Columns outermost, so that their sums stay in cache from chunk to chunk.
        let starts = (first_column..).step_by(TILES_AT_ONCE * TILE_COLUMNS);
        for (start, sums) in starts.zip(sums.chunks_mut(TILES_AT_ONCE * sums_per_tile)) {
            let end = columns.min(start + sums.len() / sums_per_tile * TILE_COLUMNS);
            for (chunk, passes) in traces.chunks(chunk_traces).zip(&passes) {
                compute.vectorised(
                    #[inline(always)]
                    || {
                        copy_tiles(chunk, start..end, &mut tiles);
                        let tiles = tiles.chunks(tile_rows(chunk.len()));
                        for (tile, sums) in tiles.zip(sums.chunks_mut(sums_per_tile)) {
                            let tile = &tile[..chunk.len()];
                            let run = T::safe_terms(tile);
                            for pass in passes {
                                pass.add::<T, S>(compute.arch(), tile, run, &mut parts, sums);
                            }
                        }
                    },
                );
            }
        }
    });
}

/// Odd, so that the tiles being written do not compete for the same cache sets.
fn tile_rows(traces: usize) -> usize {
    traces | 1
}

#[inline(always)]
fn copy_tiles<T: Sample>(chunk: &[&[T]], columns: Range<usize>, tiles: &mut [Row<T>]) {
    for (index, trace) in chunk.iter().enumerate() {
        if let Some(later) = chunk.get(index + ROWS_AHEAD) {
            prefetch(&later[columns.clone()]);
        }
        for (tile, piece) in trace[columns.clone()].chunks(TILE_COLUMNS).enumerate() {
            let row = &mut tiles[tile * tile_rows(chunk.len()) + index].0;
            match <&[T; TILE_COLUMNS]>::try_from(piece) {
                Ok(whole) => *row = *whole,
                Err(_) => {
                    row.fill(T::default());
                    row[..piece.len()].copy_from_slice(piece);
                }
            }
        }
    }
}

/// A row that straddled cache lines would cost one more on each of its many reads.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Row<N>(pub [N; TILE_COLUMNS]);

#[inline(always)]
pub fn sum_float_rows<T: Sample>(tile: &[Row<T>], rows: &[u16]) -> [f64; TILE_COLUMNS] {
    /// The sums of so many columns stay in registers.
    const COLUMNS: usize = 32;
    let mut all = [0.0; TILE_COLUMNS];
    for (part, result) in all.as_chunks_mut::<COLUMNS>().0.iter_mut().enumerate() {
        let mut sums = [0.0; COLUMNS];
        for &row in rows {
            let values = &tile[usize::from(row)].0.as_chunks::<COLUMNS>().0[part];
            sums.iter_mut().zip(values).for_each(|(sum, &x)| *sum += x.into());
        }
        *result = sums;
    }
    all
}

#[inline(always)]
pub fn sum_code_rows(tile: &[Row<i16>], rows: &[u16], run: usize) -> [i32; TILE_COLUMNS] {
    let mut wide = [0; TILE_COLUMNS];
    for rows in rows.chunks(run) {
        let mut narrow = [0i16; TILE_COLUMNS];
        for &row in rows {
            narrow.iter_mut().zip(&tile[usize::from(row)].0).for_each(|(sum, &x)| *sum += x);
        }
        wide.iter_mut().zip(narrow).for_each(|(sum, part)| *sum += i32::from(part));
    }
    wide
}

/// The same with AVX2. Left to itself, the compiler keeps the sums in memory.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn sum_code_rows_avx2(
    simd: pulp::x86::V3,
    tile: &[Row<i16>],
    rows: &[u16],
    run: usize,
) -> [i32; TILE_COLUMNS] {
    use std::arch::x86_64::{__m128i, __m256i};
    let (avx2, zero) = (simd.avx2, simd.avx._mm256_setzero_si256());
    let mut wide = [zero; TILE_COLUMNS / 8];
    for rows in rows.chunks(run) {
        let mut narrow = [zero; TILE_COLUMNS / 16];
        for &row in rows {
            let row: [__m256i; TILE_COLUMNS / 16] = pulp::cast(tile[usize::from(row)].0);
            for (sum, codes) in narrow.iter_mut().zip(row) {
                *sum = avx2._mm256_add_epi16(*sum, codes);
            }
        }
        for (sum, half) in wide.iter_mut().zip(pulp::cast::<_, [__m128i; TILE_COLUMNS / 8]>(narrow))
        {
            *sum = avx2._mm256_add_epi32(*sum, avx2._mm256_cvtepi16_epi32(half));
        }
    }
    pulp::cast(wide)
}
