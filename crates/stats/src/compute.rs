//! How much of the processor a kernel may use: which instructions, and how many cores.

use std::ops::Range;

/// A set of vector instructions. Each level includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SimdLevel {
    /// No processor-specific code.
    Portable,
    /// AVX2 with FMA.
    Avx2,
    /// AVX-512 with VNNI.
    Avx512,
}

impl SimdLevel {
    pub const ALL: [Self; 3] = [Self::Portable, Self::Avx2, Self::Avx512];

    /// The highest level that this processor has.
    pub fn of_host() -> Self {
        #[cfg(target_arch = "x86_64")]
        if pulp::x86::V3::is_available() {
            let has_vnni =
                is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni");
            return if has_vnni { Self::Avx512 } else { Self::Avx2 };
        }
        Self::Portable
    }
}

#[derive(Clone, Copy)]
pub struct Compute {
    pub threads: usize,
    /// The highest level allowed. It may be one that the processor lacks.
    pub cap: SimdLevel,
}

/// Fewer samples than this do not pay for a thread.
const SAMPLES_PER_THREAD: usize = 1 << 18;

impl Compute {
    /// pulp is built without AVX-512, so this never goes beyond AVX2.
    pub(crate) fn arch(self) -> pulp::Arch {
        if self.cap == SimdLevel::Portable { pulp::Arch::Scalar } else { pulp::Arch::new() }
    }

    /// Compiles `work`, which must be marked `inline(always)`, for the vector unit. Passed on
    /// as anything but `FnOnce`, it would hide behind a shim that is compiled without.
    ///
    /// The same goes for all that `work` calls. An intrinsic in a closure given to `array::map`,
    /// say, can end up as a function call, and the kernel is then tens of times slower.
    #[inline(always)]
    pub fn vectorised(self, work: impl FnOnce()) {
        self.arch().dispatch(work);
    }

    /// Whether `mul_add` is one instruction in `vectorised` work, and not a slow library call.
    pub fn has_fused_multiply(self) -> bool {
        self.cap.min(SimdLevel::of_host()) >= SimdLevel::Avx2
    }

    /// How many threads are worth starting to go through this many samples.
    pub fn threads_for(self, samples: usize) -> usize {
        self.threads.min(samples / SAMPLES_PER_THREAD).max(1)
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
        let width = columns.div_ceil(self.threads_for(traces * columns)).next_multiple_of(16);
        let mut parts: Vec<Vec<_>> = (0..columns.div_ceil(width)).map(|_| Vec::new()).collect();
        for row in state.chunks_exact_mut(columns) {
            parts.iter_mut().zip(row.chunks_mut(width)).for_each(|(part, piece)| part.push(piece));
        }
        in_parallel(parts.iter_mut().enumerate(), |(index, part)| {
            work(index * width..columns.min((index + 1) * width), part)
        });
    }
}

/// Runs each job on a thread of its own, the first on the caller's.
pub fn in_parallel<Job: Send>(mut jobs: impl Iterator<Item = Job>, work: impl Fn(Job) + Sync) {
    let work = &work;
    std::thread::scope(|scope| {
        let own = jobs.next();
        for job in jobs {
            scope.spawn(move || work(job));
        }
        own.into_iter().for_each(work);
    });
}
