//! An emulated STM32 that leaks.
//!
//! The `core` runs instructions on any kind of `word`, and tells an observer what each cycle does.
//! A `leakage` model turns that into terms, which the observers in `observe` sum into samples or
//! write into a flow `graph`. `run` has the ways to drive it all: [`Board`] is the one-lane machine
//! that a host talks to, and the snapshot from which a [`Batch`] starts.

mod chip;
mod core;
mod graph;
mod leakage;
mod observe;
mod random;
mod run;
mod word;

pub use chip::peripherals::{Hardware, RngFault};
pub use chip::{CHIPS, Chip, Extent, SYSTEM};
pub use core::activity::{Access, Activity, Read, Second, Unit};
pub use core::fault::Fault;
pub use core::gate::{Await, Gate};
pub use core::machine::{Counts, Limits, Pause, PortWrite};
pub use core::stretch::Site;
pub use graph::{Call, Cycles, Evaluation, FlowGraph, NONE, Node, Operation, Table, Term};
pub use leakage::{BASIC_COMPONENTS, COMPONENTS, Cell, Leakage, Model, Response, SPAN, Terms};
pub use observe::paths::Needs;
pub use observe::recorder::CODES_PER_BIT;
pub use observe::smear::PULSE_CYCLES;
pub use run::batch::{Batch, LANES, Outcome, Port};
pub use run::board::{Board, Memory};
pub use run::export::{GraphRequest, Watch};
pub use run::inspect::{Hazard, HazardKind, Rest, Tour, Visit};
pub use word::Word;

/// Changes whenever the same seed and firmware would give other samples.
pub const MODEL_VERSION: u32 = 1;
