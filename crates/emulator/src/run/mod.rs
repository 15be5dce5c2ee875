//! The ways to drive a machine: as one board, in batches, step by step, or for its flow graph.

pub mod batch;
pub mod board;
pub mod export;
pub mod inspect;
pub mod rejoining;
mod weave;
mod worker;
