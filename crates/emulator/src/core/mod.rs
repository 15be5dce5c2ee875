//! The processor: decoding, execution and timing, written once for any word and any observer.

pub mod activity;
pub mod cpu;
mod decode;
mod execute;
pub mod fault;
pub mod gate;
pub mod instruction;
pub mod line;
pub mod machine;
pub mod program;
pub mod ram;
pub mod stretch;
pub mod timing;
