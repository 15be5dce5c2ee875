//! Observers: what is made of the cycles that the core reports.

pub mod graph;
mod noise;
pub mod paths;
pub mod recorder;
pub mod samples;
pub mod smear;
