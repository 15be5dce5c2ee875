//! The sum of the traces in each class, for several labellings at once. Any hypothesis that is a
//! function of the class can then be correlated without the traces.
//!
//! A tile of traces is copied to where it stays in cache, and each class's rows are summed in
//! registers. Codes are summed in 16 bits for as long as that cannot overflow.

use crate::traces::{Compute, Sample, prefetch};

const CHUNK_TRACES: usize = 4096;
const ROWS_AHEAD: usize = 12;
pub const TILE_COLUMNS: usize = 64;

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
        let mut tile =
            vec![Row([T::Narrow::default(); TILE_COLUMNS]); CHUNK_TRACES.min(traces.len())];
        let mut members = vec![Vec::new(); sums.len()];
        for (first, chunk) in (0..).step_by(CHUNK_TRACES).zip(traces.chunks(CHUNK_TRACES)) {
            members.iter_mut().for_each(Vec::clear);
            for (members, labels) in members.chunks_mut(classes).zip(labels.chunks(traces.len())) {
                for (row, &label) in labels[first..][..chunk.len()].iter().enumerate() {
                    members[usize::from(label)].push(row as u16);
                }
            }
            for start in (0..range.len()).step_by(TILE_COLUMNS) {
                let columns =
                    range.start + start..range.end.min(range.start + start + TILE_COLUMNS);
                let arch = compute.arch();
                compute.vectorised(
                    #[inline(always)]
                    || {
                        for (index, (row, trace)) in tile.iter_mut().zip(chunk).enumerate() {
                            if let Some(later) = chunk.get(index + ROWS_AHEAD) {
                                prefetch(&later[columns.clone()]);
                            }
                            row.0
                                .iter_mut()
                                .zip(&trace[columns.clone()])
                                .for_each(|(to, &x)| *to = x.into());
                        }
                        let run = T::safe_terms(&tile);
                        for (totals, rows) in sums.iter_mut().zip(&members) {
                            if !rows.is_empty() {
                                prefetch(&totals[start..][..columns.len()]);
                                let parts = T::sum_rows(arch, &tile, rows, run);
                                totals[start..]
                                    .iter_mut()
                                    .zip(parts)
                                    .for_each(|(total, part)| *total += part.into());
                            }
                        }
                    },
                );
            }
        }
    });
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
