//! What the kernels share: sample types, and how columns are spread over cores.

use std::ops::{AddAssign, Range};

pub trait Sample: Copy + Sync + Into<f64> + Into<Self::Sum> {
    /// Exact, or as good as it gets, over 65,536 samples.
    type Sum: Copy + Default + AddAssign + Into<f64>;
}

impl Sample for i16 {
    type Sum = i32;
}

impl Sample for f32 {
    type Sum = f64;
}

impl Sample for f64 {
    type Sum = f64;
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
