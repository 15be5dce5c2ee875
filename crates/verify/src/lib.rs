//! Decides whether some words of a flow graph together depend on a secret.
//!
//! `proof` recognises ISW gadgets and the share-wise code between them, and so covers every set of
//! probes at once. `search` takes the sets one at a time, on bits, and works for any code.
//! docs/soundness.md has the arguments for both.

mod proof;
mod search;
#[cfg(test)]
mod tests;

pub use proof::{Obstacle, Proof, prove};
pub use search::{Search, Searched, Suspect};

/// What one byte of a run's row of input is.
#[derive(Clone, Debug, PartialEq)]
pub enum InputByte {
    /// It may have any value, and nothing may depend on which.
    Secret,
    Random,
    Zero,
    /// A secret byte, XORed with the random bytes at these places in the row.
    Masked(Vec<usize>),
}

/// The XOR of two nodes, of which the second may be `NONE`.
pub type Probe = [u32; 2];
