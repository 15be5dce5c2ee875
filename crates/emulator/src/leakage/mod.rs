//! Leakage models. A model turns what a cycle does into named terms, and keeps no state itself.

mod transitions;

use crate::core::activity::Activity;
use crate::core::instruction::Register;
use crate::word::Word;

/// The model that samples and graphs are made with.
pub type Stock = transitions::Transitions;
pub const COMPONENTS: [&str; 9] = transitions::COMPONENTS;
/// An observer keeps so many latches for its model.
pub const LATCHES: usize = 6;

#[derive(Clone, Copy)]
pub struct Leakage {
    /// In the order of [`COMPONENTS`].
    pub weights: [f32; COMPONENTS.len()],
    /// The noise's standard deviation, in bits of weight.
    pub noise: f32,
}

pub trait Model {
    fn cycle<W: Word>(activity: &Activity<W>, terms: &mut impl Terms<W>);
}

/// What a word overwrites.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cell {
    Register(Register),
    /// An aligned address, as it is in the first lane.
    Memory(u32),
}

/// Takes a model's terms. Each is the Hamming weight of a word, or of the XOR of two.
pub trait Terms<W> {
    fn weight(&mut self, component: usize, word: &W);
    fn overwrite(&mut self, component: usize, cell: Cell, old: &W, new: &W);
    /// The change in a latch, which keeps `new` until it is driven again.
    fn drive(&mut self, component: usize, latch: usize, new: &W);
}
