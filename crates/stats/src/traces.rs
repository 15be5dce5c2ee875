//! What the kernels share: the types of samples, and reading them ahead.

use crate::class_sums::{self, Row, TILE_COLUMNS};
use std::ops::AddAssign;

pub trait Sample: Copy + Default + Sync + Into<f64> {
    /// For sums of up to 65,536 samples: exact, or as good as it gets.
    type Wide: Copy + Default + AddAssign + Into<f64>;

    /// How many of these values can be summed in their own type for certain, if that is tried.
    fn safe_terms(_tile: &[Row<Self>]) -> usize {
        usize::MAX
    }

    /// Of the tile's `rows`. `run` is what `safe_terms` gave.
    fn sum_rows(
        arch: pulp::Arch,
        tile: &[Row<Self>],
        rows: &[u16],
        run: usize,
    ) -> [Self::Wide; TILE_COLUMNS];

    fn as_codes<'a>(_traces: &'a [&'a [Self]]) -> Option<&'a [&'a [i16]]> {
        None
    }
}

impl Sample for i16 {
    type Wide = i32;

    #[inline(always)]
    fn safe_terms(tile: &[Row<i16>]) -> usize {
        let mut largest = [1; TILE_COLUMNS];
        for row in tile {
            for (largest, code) in largest.iter_mut().zip(row.0) {
                *largest = code.unsigned_abs().max(*largest);
            }
        }
        usize::from(32767 / largest.into_iter().fold(1, u16::max)).max(1)
    }

    #[inline(always)]
    fn sum_rows(
        arch: pulp::Arch,
        tile: &[Row<i16>],
        rows: &[u16],
        run: usize,
    ) -> [i32; TILE_COLUMNS] {
        match arch {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3(simd) => class_sums::sum_code_rows_avx2(simd, tile, rows, run),
            _ => class_sums::sum_code_rows(tile, rows, run),
        }
    }

    fn as_codes<'a>(traces: &'a [&'a [i16]]) -> Option<&'a [&'a [i16]]> {
        Some(traces)
    }
}

impl Sample for f32 {
    type Wide = f64;

    #[inline(always)]
    fn sum_rows(_: pulp::Arch, tile: &[Row<f32>], rows: &[u16], _: usize) -> [f64; TILE_COLUMNS] {
        class_sums::sum_float_rows(tile, rows)
    }
}

impl Sample for f64 {
    type Wide = f64;

    #[inline(always)]
    fn sum_rows(_: pulp::Arch, tile: &[Row<f64>], rows: &[u16], _: usize) -> [f64; TILE_COLUMNS] {
        class_sums::sum_float_rows(tile, rows)
    }
}

/// Asks for these values early. The processor does not follow a walk down the rows by itself.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T]) {
    for offset in (0..size_of_val(values) + 63).step_by(64) {
        prefetch_at(values.as_ptr().wrapping_byte_add(offset));
    }
}

/// Asks for the cache line at any address, valid or not.
#[inline(always)]
pub(crate) fn prefetch_at<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
