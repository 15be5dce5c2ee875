//! Sums the model's terms into one sample a cycle, for every lane.

use super::recorder::{CODES_PER_BIT, Recorder, Rows};
use crate::core::activity::{Activity, Observer};
use crate::core::fault::Fault;
use crate::core::machine::{Limits, Machine};
use crate::core::program::Program;
use crate::leakage::{COMPONENTS, Cell, LATCHES, Leakage, Model, Stock, Terms};
use crate::random::{Purpose, Streams};
use crate::word::Word;
use crate::word::lanes::{Lanes, Vector, each};

/// A machine that records samples.
pub type Sampler<V, const K: usize> = Machine<Lanes<V, K>, Samples<V, K>>;
pub type Single = Sampler<u32, 1>;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Nothing later will be recorded.
    Off,
    /// Not recording yet, but the first sample will need the latches.
    Latching,
    /// The two usual sets of weights, which need no multiplications.
    Values,
    Transitions,
    Weighted,
}

#[derive(Clone)]
pub struct Samples<V, const K: usize> {
    pub mode: Mode,
    pub latches: [Lanes<V, K>; LATCHES],
    pub recorder: Recorder<V, K>,
    weights: [f32; COMPONENTS.len()],
}

/// Sums the terms of one cycle, in the way of `MODE`.
struct Sum<'a, V, const K: usize, const MODE: u8> {
    latches: &'a mut [Lanes<V, K>; LATCHES],
    weights: &'a [f32; COMPONENTS.len()],
    /// Floats if it is weighted, and otherwise a count of bits for each byte.
    total: Lanes<V, K>,
}

const LATCHING: u8 = Mode::Latching as u8;
const VALUES: u8 = Mode::Values as u8;
const TRANSITIONS: u8 = Mode::Transitions as u8;
const WEIGHTED: u8 = Mode::Weighted as u8;

impl<V: Vector, const K: usize, const MODE: u8> Terms<Lanes<V, K>> for Sum<'_, V, K, MODE> {
    #[inline(always)]
    fn weight(&mut self, component: usize, word: &Lanes<V, K>) {
        let weight = self.weights[component];
        if MODE == TRANSITIONS || (MODE == VALUES && component == 0) {
            self.total = each!(sum in self.total, bits in word => sum.add(bits.byte_weights()));
        } else if MODE == WEIGHTED && weight != 0.0 {
            self.total =
                self.total.fadd(each!(bits in *word => codes(bits.byte_weights(), weight)));
        }
    }

    #[inline(always)]
    fn overwrite(&mut self, component: usize, _: Cell, old: &Lanes<V, K>, new: &Lanes<V, K>) {
        self.weight(component, &(*old ^ *new));
    }

    #[inline(always)]
    fn drive(&mut self, component: usize, latch: usize, new: &Lanes<V, K>) {
        if MODE != VALUES {
            let change = self.latches[latch] ^ *new;
            self.latches[latch] = *new;
            self.weight(component, &change);
        }
    }
}

impl<V: Vector, const K: usize> Samples<V, K> {
    pub fn new(leakage: &Leakage, seed: u64) -> Self {
        Self {
            mode: Mode::Latching,
            latches: [Lanes::filled(0); LATCHES],
            recorder: Recorder::new(leakage.noise, Streams::new(seed, Purpose::Noise, |_| 0)),
            weights: leakage.weights,
        }
    }

    #[inline(always)]
    fn sum<const MODE: u8>(&mut self, activity: &Activity<Lanes<V, K>>) -> Lanes<V, K> {
        let (latches, weights) = (&mut self.latches, &self.weights);
        let mut sum = Sum::<V, K, MODE> { latches, weights, total: Lanes::splat(0) };
        Stock::cycle(activity, &mut sum);
        sum.total
    }

    #[inline(always)]
    fn sample(&mut self, activity: &Activity<Lanes<V, K>>) -> Option<Lanes<V, K>> {
        let bits = match self.mode {
            Mode::Off => return None,
            Mode::Latching => {
                self.sum::<LATCHING>(activity);
                return None;
            }
            Mode::Values => self.sum::<VALUES>(activity),
            Mode::Transitions => self.sum::<TRANSITIONS>(activity),
            Mode::Weighted => return Some(self.sum::<WEIGHTED>(activity)),
        };
        Some(each!(weights in bits => codes(weights, 1.0)))
    }
}

impl<V: Vector, const K: usize> Observer<Lanes<V, K>> for Samples<V, K> {
    type Saved = [Lanes<V, K>; LATCHES];

    #[inline(always)]
    fn cycle(&mut self, activity: &Activity<Lanes<V, K>>) {
        if let Some(sample) = self.sample(activity) {
            self.recorder.push(sample);
        }
    }

    #[inline(always)]
    fn same_cycle(&mut self, activity: &Activity<Lanes<V, K>>) {
        if let Some(sample) = self.sample(activity) {
            let last = self.recorder.last();
            *last = last.fadd(sample);
        }
    }

    fn set_recording(&mut self, is_recording: bool) {
        self.mode = match self.weights {
            _ if !is_recording => Mode::Off,
            [1.0, rest @ ..] if rest == [1.0; _] => Mode::Transitions,
            [1.0, rest @ ..] if rest == [0.0; _] => Mode::Values,
            _ => Mode::Weighted,
        };
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.recorder.is_full()
    }

    #[inline(always)]
    fn save(&self) -> Self::Saved {
        self.latches
    }

    #[inline(always)]
    fn undo(&mut self, saved: &Self::Saved, passing: &Lanes<V, K>) {
        for (now, before) in self.latches.iter_mut().zip(saved) {
            *now = now.or_else(*passing, *before);
        }
        if !matches!(self.mode, Mode::Off | Mode::Latching) {
            let last = self.recorder.last();
            *last = *last & *passing;
        }
    }
}

#[inline(always)]
fn codes<V: Vector>(byte_weights: V, weight: f32) -> V {
    byte_weights.sum_bytes().signed_to_float().fmul(V::fsplat(weight * CODES_PER_BIT))
}

impl<V: Vector, const K: usize> Sampler<V, K> {
    #[inline(always)]
    pub fn run(&mut self, program: &Program, limits: Limits, rows: &mut Rows) -> Result<(), Fault> {
        let deadline = self.cycles.saturating_add(limits.cycles);
        let mut ended = None;
        // One call of each large function, since all of them are inlined.
        loop {
            if ended.is_none() {
                ended = self.run_until_full(program, limits, deadline).transpose();
            }
            match ended {
                Some(Err(cause)) => return Err(self.fault(cause)),
                Some(Ok(())) if self.observer.recorder.is_empty() => return Ok(()),
                _ => self.observer.recorder.flush(rows),
            }
        }
    }
}
