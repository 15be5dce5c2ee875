//! Leakage models. A model turns what a cycle does into named terms, and keeps no state itself.

mod further;
mod transitions;

pub use further::Further;
pub use transitions::Transitions;

use crate::core::activity::Activity;
use crate::core::instruction::Register;
use crate::word::Word;

/// Those of [`Transitions`] come first, and then those of [`Further`].
pub const BASIC_COMPONENTS: usize = transitions::COMPONENTS.len();
pub const COMPONENTS: [&str; BASIC_COMPONENTS + further::COMPONENTS.len()] = {
    let mut names = [""; _];
    let (basic, rest) = names.split_at_mut(BASIC_COMPONENTS);
    basic.copy_from_slice(&transitions::COMPONENTS);
    rest.copy_from_slice(&further::COMPONENTS);
    names
};
pub const DISCARDED: usize = further::Component::Discarded.number();
/// An observer keeps so many latches for its model.
pub const LATCHES: usize = BASIC_LATCHES + further::LATCHES;
pub const BASIC_LATCHES: usize = transitions::LATCHES;
/// A term may show in its own cycle and in the next ones: so many in all.
pub const SPAN: usize = 4;

#[derive(Clone)]
pub struct Leakage {
    /// In the order of [`COMPONENTS`], each for the cycles of its span.
    pub weights: [[f32; SPAN]; COMPONENTS.len()],
    /// The noise's standard deviation, in bits of weight.
    pub noise: f32,
    /// With none, a cycle gives one sample and the noise is white.
    pub response: Option<Response>,
}

/// What the board and the scope make of the sum of a cycle's terms.
#[derive(Clone)]
pub struct Response {
    pub samples_per_cycle: usize,
    /// The samples that a sum of one bit gives, from the start of its cycle.
    pub pulse: Vec<f32>,
    /// A sample's noise is `fresh` times a new white value, plus an echo of the earlier ones. After
    /// each sample that shrinks by `decay`, and gains `echo` times the white value.
    pub fresh: f32,
    pub echo: f32,
    pub decay: f32,
}

impl Leakage {
    pub fn weighs(&self, component: usize) -> bool {
        self.weights[component] != [0.0; SPAN]
    }

    pub fn samples_per_cycle(&self) -> usize {
        self.response.as_ref().map_or(1, |response| response.samples_per_cycle)
    }
}

pub trait Model {
    fn cycle<W: Word>(activity: &Activity<W>, terms: &mut impl Terms<W>);
}

/// The model that samples and graphs are made with. Each `--leakage` is a set of its weights.
pub struct Stock;

impl Model for Stock {
    #[inline(always)]
    fn cycle<W: Word>(activity: &Activity<W>, terms: &mut impl Terms<W>) {
        Transitions::cycle(activity, terms);
        Further::cycle(activity, terms);
    }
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
    /// Whether a component has a weight. The terms of one without may be left out.
    fn wants(&self, component: usize) -> bool;
    fn weight(&mut self, component: usize, word: &W);
    fn overwrite(&mut self, component: usize, cell: Cell, old: &W, new: &W);
    /// The change in a latch, which keeps `new` until it is driven again.
    fn drive(&mut self, component: usize, latch: usize, new: &W);
    fn held(&self, latch: usize) -> W;
}
