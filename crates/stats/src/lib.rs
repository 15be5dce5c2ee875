//! Streaming kernels for side-channel statistics. They know nothing of ciphers or files, and
//! their state is plain arrays that the caller owns.

mod centring;
mod class_sums;
#[cfg(target_arch = "x86_64")]
mod code_pairs;
mod compute;
mod distances;
mod moments;
mod pair_sums;
mod row_peaks;
#[cfg(target_arch = "x86_64")]
mod squares;
mod standardise;
mod traces;
mod xor_peaks;

pub use centring::centre;
pub use class_sums::{MOST_CODES_IN_32_BITS, STRIP_COLUMNS, TILE_COLUMNS, add_class_sums};
pub use compute::{Compute, SimdLevel, in_parallel};
pub use distances::{BytePairs, add_distance_moments, add_distance_products};
pub use moments::{MAX_POWER, add_moments, merge_moments};
pub use pair_sums::{PairSums, merge_pairs};
pub use row_peaks::peak_columns;
pub use traces::Sample;
pub use xor_peaks::{BYTE_VALUES, ByteSums, xor_peaks};

#[cfg(target_arch = "x86_64")]
pub use code_pairs::add_code_pairs;

#[cfg(not(target_arch = "x86_64"))]
pub fn add_code_pairs(_: PairSums<&mut [f64]>, _: &[&[i16]], _: Compute) -> bool {
    false
}
