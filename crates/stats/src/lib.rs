//! Streaming kernels for side-channel statistics. They know nothing of ciphers or files, and
//! their state is plain arrays that the caller owns.

mod centring;
mod class_sums;
mod moments;
#[cfg(target_arch = "x86_64")]
mod squares;
mod traces;

pub use centring::centre;
pub use class_sums::add_class_sums;
pub use moments::{MAX_POWER, add_moments, merge_moments};
pub use traces::{Compute, Sample};
