//! Streaming kernels for side-channel statistics. They know nothing of ciphers or files, and
//! their state is plain arrays that the caller owns.

mod centring;
mod class_sums;
mod moments;
#[cfg(target_arch = "x86_64")]
mod pairs;
#[cfg(target_arch = "x86_64")]
mod squares;
mod traces;

pub use centring::centre;
pub use class_sums::add_class_sums;
pub use moments::{MAX_POWER, add_moments, merge_moments};
pub use traces::{Compute, Sample};

#[cfg(target_arch = "x86_64")]
pub use pairs::sum_pairs;

#[cfg(not(target_arch = "x86_64"))]
pub fn sum_pairs(_: &[&[i16]], _: &[i16], _: &mut [f64], _: Compute) -> bool {
    false
}
