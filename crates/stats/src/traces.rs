//! What the kernels share: sample types, and how columns are spread over cores.

use crate::class_sums::{self, Row, TILE_COLUMNS};
use std::ops::{AddAssign, Range};

pub trait Sample: Copy + Sync + Into<f64> + Into<Self::Narrow> {
    /// For short sums, and for up to 65,536 samples: exact, or as good as it gets.
    type Narrow: Copy + Default + AddAssign + Into<Self::Wide>;
    type Wide: Copy + Default + AddAssign + Into<f64>;

    /// How many of these values a narrow sum holds for certain.
    fn safe_terms(_tile: &[Row<Self::Narrow>]) -> usize {
        usize::MAX
    }

    #[inline(always)]
    fn sum_rows(
        _: pulp::Arch,
        tile: &[Row<Self::Narrow>],
        rows: &[u16],
        run: usize,
    ) -> [Self::Wide; TILE_COLUMNS] {
        class_sums::sum_rows::<Self>(tile, rows, run)
    }

    fn as_codes<'a>(_traces: &'a [&'a [Self]]) -> Option<&'a [&'a [i16]]> {
        None
    }
}

impl Sample for i16 {
    type Narrow = i16;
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
            pulp::Arch::V3(simd) => class_sums::sum_code_rows(simd, tile, rows, run),
            _ => class_sums::sum_rows::<Self>(tile, rows, run),
        }
    }

    fn as_codes<'a>(traces: &'a [&'a [i16]]) -> Option<&'a [&'a [i16]]> {
        Some(traces)
    }
}

impl Sample for f32 {
    type Narrow = f64;
    type Wide = f64;
}

impl Sample for f64 {
    type Narrow = f64;
    type Wide = f64;
}

#[derive(Clone, Copy)]
pub struct Compute {
    pub threads: usize,
    /// Use no processor-specific code.
    pub portable: bool,
}

/// Fewer samples than this do not pay for a thread.
const SAMPLES_PER_THREAD: usize = 1 << 18;

impl Compute {
    pub(crate) fn arch(self) -> pulp::Arch {
        if self.portable { pulp::Arch::Scalar } else { pulp::Arch::new() }
    }

    /// Compiles `work`, which must be marked `inline(always)`, for the vector unit. Passed on
    /// as anything but `FnOnce`, it would hide behind a shim that is compiled without.
    #[inline(always)]
    pub(crate) fn vectorised(self, work: impl FnOnce()) {
        self.arch().dispatch(work);
    }

    /// Gives each thread a range of columns, and that part of every row of `state`. Columns are
    /// independent, so the thread count never changes a result.
    pub(crate) fn over_columns(
        self,
        state: &mut [f64],
        columns: usize,
        traces: usize,
        work: impl Fn(Range<usize>, &mut [&mut [f64]]) + Sync,
    ) {
        let threads = self.threads.min(traces * columns / SAMPLES_PER_THREAD).max(1);
        let width = columns.div_ceil(threads).next_multiple_of(16);
        let mut parts: Vec<Vec<_>> = (0..columns.div_ceil(width)).map(|_| Vec::new()).collect();
        for row in state.chunks_exact_mut(columns) {
            parts.iter_mut().zip(row.chunks_mut(width)).for_each(|(part, piece)| part.push(piece));
        }
        let run = |index: usize, part: &mut [&mut [f64]]| {
            work(index * width..columns.min((index + 1) * width), part)
        };
        std::thread::scope(|scope| {
            let mut parts = parts.iter_mut().enumerate();
            let own = parts.next();
            for (index, part) in parts {
                scope.spawn(move || run(index, part));
            }
            own.into_iter().for_each(|(index, part)| run(index, part));
        });
    }
}

/// Asks for these values early. The processor does not follow a walk down the rows by itself.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of_val(values) + 63).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 has the instruction, and it never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().cast::<i8>().wrapping_add(offset)) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = values;
}
