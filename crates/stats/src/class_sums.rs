//! The sum of the traces in each class, for several labellings at once. Any hypothesis that is a
//! function of the class can then be correlated without the traces.
//!
//! A tile of traces is copied to where it stays in cache, and each class's rows are summed in
//! registers. Codes are summed in 16 bits for as long as that cannot overflow. Two labellings with
//! few classes share a pass, over the classes of their pairs.

use crate::traces::{Compute, Sample, prefetch};
use std::ops::Range;

const CHUNK_TRACES: usize = 2560;
pub const TILE_COLUMNS: usize = 64;
/// Copied together, since memory is slow to give one tile's short pieces of rows.
const TILES_AT_ONCE: usize = 16;
const ROWS_AHEAD: usize = 4;
/// With more classes, or fewer traces, a pair of labels has too few rows to pay.
const MOST_PAIRED_CLASSES: usize = 16;
const FEWEST_PAIRED_TRACES: usize = 1500;

/// One or two labellings, and a chunk's rows in the order of their labels.
struct Pass {
    /// Of the sums.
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

    /// Into a row of `parts` for each class of each labelling.
    #[inline(always)]
    fn sum<T: Sample>(
        &self,
        arch: pulp::Arch,
        tile: &[Row<T::Narrow>],
        run: usize,
        parts: &mut [Row<T::Wide>],
    ) {
        let (classes, mut start) = (parts.len() >> u8::from(self.is_pair), 0);
        parts.fill(Row([T::Wide::default(); TILE_COLUMNS]));
        for (first, ends) in self.ends.chunks(self.ends.len() / classes).enumerate() {
            for (second, &end) in ends.iter().enumerate() {
                let sums = T::sum_rows(arch, tile, &self.rows[start..end], run);
                parts[first].0.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
                if self.is_pair {
                    parts[classes + second]
                        .0
                        .iter_mut()
                        .zip(sums)
                        .for_each(|(total, sum)| *total += sum);
                }
                start = end;
            }
        }
    }
}

/// `sums` is labellings x classes x columns; `labels` is labellings x traces, each below `classes`.
pub fn add_class_sums<T: Sample>(
    sums: &mut [f64],
    classes: usize,
    traces: &[&[T]],
    labels: &[u8],
    compute: Compute,
) {
    let Some(columns) = traces.first().map(|trace| trace.len()) else { return };
    compute.over_columns(sums, columns, traces.len(), |range, sums| {
        let mut tiles = vec![
            Row([T::Narrow::default(); TILE_COLUMNS]);
            TILES_AT_ONCE * tile_rows(CHUNK_TRACES.min(traces.len()))
        ];
        let mut parts = vec![Row([T::Wide::default(); TILE_COLUMNS]); 2 * classes];
        let passes_of = |(first, chunk): (usize, &[&[T]])| -> Vec<Pass> {
            let labels: Vec<_> =
                labels.chunks(traces.len()).map(|all| &all[first..][..chunk.len()]).collect();
            let together = 1 + usize::from(
                classes <= MOST_PAIRED_CLASSES && chunk.len() >= FEWEST_PAIRED_TRACES,
            );
            let groups = (0..).step_by(together * classes).zip(labels.chunks(together));
            groups.map(|(row, labels)| Pass::new(row, classes, labels)).collect()
        };
        let passes: Vec<_> =
            (0..).step_by(CHUNK_TRACES).zip(traces.chunks(CHUNK_TRACES)).map(passes_of).collect();
        // Columns outermost, so that their sums stay in cache from chunk to chunk.
        for block in (0..range.len()).step_by(TILES_AT_ONCE * TILE_COLUMNS) {
            let end = range.len().min(block + TILES_AT_ONCE * TILE_COLUMNS);
            for (chunk, passes) in traces.chunks(CHUNK_TRACES).zip(&passes) {
                compute.vectorised(
                    #[inline(always)]
                    || {
                        copy_tiles(chunk, range.start + block..range.start + end, &mut tiles);
                        for (start, tile) in (block..end)
                            .step_by(TILE_COLUMNS)
                            .zip(tiles.chunks(tile_rows(chunk.len())))
                        {
                            let tile = &tile[..chunk.len()];
                            let run = T::safe_terms(tile);
                            for pass in passes {
                                let parts = &mut parts[..classes << u8::from(pass.is_pair)];
                                pass.sum::<T>(compute.arch(), tile, run, parts);
                                for (totals, part) in sums[pass.first_row..].iter_mut().zip(&*parts)
                                {
                                    totals[start..]
                                        .iter_mut()
                                        .zip(part.0)
                                        .for_each(|(total, sum)| *total += sum.into());
                                }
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
fn copy_tiles<T: Sample>(chunk: &[&[T]], columns: Range<usize>, tiles: &mut [Row<T::Narrow>]) {
    for (index, trace) in chunk.iter().enumerate() {
        if let Some(later) = chunk.get(index + ROWS_AHEAD) {
            prefetch(&later[columns.clone()]);
        }
        for (tile, piece) in trace[columns.clone()].chunks(TILE_COLUMNS).enumerate() {
            let row = &mut tiles[tile * tile_rows(chunk.len()) + index].0;
            match <&[T; TILE_COLUMNS]>::try_from(piece) {
                Ok(whole) => *row = whole.map(Into::into),
                Err(_) => row.iter_mut().zip(piece).for_each(|(to, &x)| *to = x.into()),
            }
        }
    }
}

/// A row that straddled cache lines would cost one more on each of its many reads.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Row<N>(pub [N; TILE_COLUMNS]);

#[inline(always)]
pub fn sum_rows<T: Sample>(
    tile: &[Row<T::Narrow>],
    rows: &[u16],
    run: usize,
) -> [T::Wide; TILE_COLUMNS] {
    let mut wide = [T::Wide::default(); TILE_COLUMNS];
    for rows in rows.chunks(run) {
        let mut narrow = [T::Narrow::default(); TILE_COLUMNS];
        for &row in rows {
            narrow.iter_mut().zip(&tile[usize::from(row)].0).for_each(|(sum, &x)| *sum += x);
        }
        wide.iter_mut().zip(narrow).for_each(|(sum, part)| *sum += part.into());
    }
    wide
}

/// The same for codes. Left to itself, the compiler keeps the sums in memory.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn sum_code_rows(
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
