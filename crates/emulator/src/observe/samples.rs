//! Sums the model's terms into one sample a cycle, for every lane.

use super::paths::Paths;
use super::recorder::{CODES_PER_BIT, Recorder, Rows};
use crate::core::activity::{Activity, Observer};
use crate::core::fault::{Fault, Step};
use crate::core::machine::{Limits, Machine};
use crate::core::program::Program;
use crate::leakage::*;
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
    /// Other weights for the same components.
    Weighted,
    /// Any weights at all, while recording and before.
    General,
    GeneralLatching,
}

#[derive(Clone)]
pub struct Samples<V, const K: usize> {
    pub mode: Mode,
    pub latches: [Lanes<V, K>; LATCHES],
    pub recorder: Recorder<V, K>,
    pub paths: Paths<V, K>,
    /// What earlier terms add to the next cycles, as floats.
    delayed: [Lanes<V, K>; SPAN - 1],
    weights: [[f32; SPAN]; COMPONENTS.len()],
    is_weighed: [bool; COMPONENTS.len()],
    /// The mode while it records.
    recording: Mode,
}

/// Sums the terms of one cycle, in the way of `MODE`.
struct Sum<'a, V, const K: usize, const MODE: u8> {
    latches: &'a mut [Lanes<V, K>; LATCHES],
    delayed: &'a mut [Lanes<V, K>; SPAN - 1],
    weights: &'a [[f32; SPAN]; COMPONENTS.len()],
    is_weighed: &'a [bool; COMPONENTS.len()],
    /// Floats if it is weighted, and otherwise a count of bits for each byte.
    total: Lanes<V, K>,
}

const LATCHING: u8 = Mode::Latching as u8;
const VALUES: u8 = Mode::Values as u8;
const TRANSITIONS: u8 = Mode::Transitions as u8;
const WEIGHTED: u8 = Mode::Weighted as u8;
const GENERAL: u8 = Mode::General as u8;

impl<V: Vector, const K: usize, const MODE: u8> Terms<Lanes<V, K>> for Sum<'_, V, K, MODE> {
    #[inline(always)]
    fn wants(&self, component: usize) -> bool {
        self.is_weighed[component]
    }

    #[inline(always)]
    fn held(&self, latch: usize) -> Lanes<V, K> {
        self.latches[latch]
    }

    #[inline(always)]
    fn weight(&mut self, component: usize, word: &Lanes<V, K>) {
        let [weight, later @ ..] = self.weights[component];
        if MODE == TRANSITIONS || (MODE == VALUES && component == 0) {
            self.total = each!(sum in self.total, bits in word => sum.add(bits.byte_weights()));
        } else if MODE == WEIGHTED && weight != 0.0 {
            self.total =
                self.total.fadd(each!(bits in *word => codes(bits.byte_weights(), weight)));
        } else if MODE == GENERAL && self.is_weighed[component] && !word.is_zero() {
            let bits = each!(bits in *word => bits.byte_weights().sum_bytes().signed_to_float());
            if weight != 0.0 {
                self.total = self.total.fadd(bits.fmul(Lanes::fsplat(weight * CODES_PER_BIT)));
            }
            for (sum, weight) in self.delayed.iter_mut().zip(later) {
                if weight != 0.0 {
                    *sum = sum.fadd(bits.fmul(Lanes::fsplat(weight * CODES_PER_BIT)));
                }
            }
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

impl Mode {
    /// The quickest that can record with these weights.
    fn for_weights(weights: &[[f32; SPAN]; COMPONENTS.len()]) -> Self {
        let (basic, further) = weights.split_at(BASIC_COMPONENTS);
        let is_delayed = basic.iter().any(|span| span[1..] != [0.0; SPAN - 1]);
        if is_delayed || further.iter().any(|span| *span != [0.0; SPAN]) {
            return Mode::General;
        }
        let are = |weight: f32| basic[0][0] == 1.0 && basic[1..].iter().all(|w| w[0] == weight);
        match (are(0.0), are(1.0)) {
            (true, _) => Mode::Values,
            (_, true) => Mode::Transitions,
            _ => Mode::Weighted,
        }
    }
}

impl<V: Vector, const K: usize> Samples<V, K> {
    pub fn new(leakage: &Leakage, seed: u64) -> Self {
        let mut samples = Self {
            mode: Mode::Off,
            latches: [Lanes::filled(0); LATCHES],
            recorder: Recorder::new(leakage, Streams::new(seed, Purpose::Noise, |_| 0)),
            paths: Paths::new(),
            delayed: [Lanes::filled(0); _],
            weights: leakage.weights,
            is_weighed: std::array::from_fn(|component| leakage.weighs(component)),
            recording: Mode::for_weights(&leakage.weights),
        };
        samples.await_recording();
        samples
    }

    pub fn await_recording(&mut self) {
        self.mode = if self.is_general() { Mode::GeneralLatching } else { Mode::Latching };
        self.delayed = [Lanes::filled(0); _];
        self.paths.rewind();
    }

    #[inline(always)]
    pub fn is_recording(&self) -> bool {
        self.mode == self.recording
    }

    /// All that it keeps of each lane from one cycle to the next.
    #[inline(always)]
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Lanes<V, K>> {
        let (latches, delays) =
            if self.is_general() { (LATCHES, SPAN - 1) } else { (BASIC_LATCHES, 0) };
        self.latches[..latches].iter_mut().chain(&mut self.delayed[..delays])
    }

    fn is_general(&self) -> bool {
        self.recording == Mode::General
    }

    #[inline(always)]
    fn sum<M: Model, const MODE: u8>(&mut self, activity: &Activity<Lanes<V, K>>) -> Lanes<V, K> {
        let Self { latches, delayed, weights, is_weighed, .. } = self;
        let total = Lanes::splat(0);
        let mut sum = Sum::<V, K, MODE> { latches, delayed, weights, is_weighed, total };
        M::cycle(activity, &mut sum);
        sum.total
    }

    #[inline(always)]
    fn observe_in_general(&mut self, activity: &Activity<Lanes<V, K>>, is_new_cycle: bool) {
        if self.mode == Mode::GeneralLatching {
            self.sum::<Stock, LATCHING>(activity);
            return;
        }
        if is_new_cycle {
            self.recorder.push(self.delayed[0]);
            let [_, second, third] = self.delayed;
            self.delayed = [second, third, Lanes::splat(0)];
        }
        let sample = self.sum::<Stock, GENERAL>(activity);
        let last = self.recorder.last();
        *last = last.fadd(sample);
    }

    #[inline(always)]
    fn observe(&mut self, activity: &Activity<Lanes<V, K>>, is_new_cycle: bool) {
        let sample = match self.mode {
            Mode::Off => return,
            Mode::Latching => {
                self.sum::<Transitions, LATCHING>(activity);
                return;
            }
            Mode::Values => unit_codes(self.sum::<Transitions, VALUES>(activity)),
            Mode::Transitions => unit_codes(self.sum::<Transitions, TRANSITIONS>(activity)),
            Mode::Weighted => self.sum::<Transitions, WEIGHTED>(activity),
            Mode::General | Mode::GeneralLatching => {
                // Apart and on a copy, so that the usual modes stay small and keep theirs in registers.
                let activity = *activity;
                return V::apart(
                    #[inline(always)]
                    || self.observe_in_general(&activity, is_new_cycle),
                );
            }
        };
        if is_new_cycle {
            self.recorder.push(sample);
        } else {
            let last = self.recorder.last();
            *last = last.fadd(sample);
        }
    }
}

impl<V: Vector, const K: usize> Observer<Lanes<V, K>> for Samples<V, K> {
    type Saved = ([Lanes<V, K>; LATCHES], [Lanes<V, K>; SPAN - 1]);

    #[inline(always)]
    fn cycle(&mut self, activity: &Activity<Lanes<V, K>>) {
        self.observe(activity, true);
    }

    #[inline(always)]
    fn same_cycle(&mut self, activity: &Activity<Lanes<V, K>>) {
        self.observe(activity, false);
    }

    #[inline(always)]
    fn sees_discarded(&self) -> bool {
        self.is_weighed[DISCARDED]
    }

    fn leave_room(&mut self, _cycles: u64) {
        self.paths.before_step = (self.recorder.held(), self.is_recording());
    }

    fn set_recording(&mut self, is_recording: bool) {
        self.mode = if is_recording { self.recording } else { Mode::Off };
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.recorder.is_full()
    }

    #[inline(always)]
    fn save(&self) -> Self::Saved {
        (self.latches, self.delayed)
    }

    #[inline(always)]
    fn undo(&mut self, (latches, [due, later @ ..]): &Self::Saved, passing: &Lanes<V, K>) {
        let in_use = if self.is_general() { LATCHES } else { BASIC_LATCHES };
        for (now, before) in self.latches[..in_use].iter_mut().zip(latches) {
            *now = now.or_else(*passing, *before);
        }
        if self.mode == self.recording {
            let last = self.recorder.last();
            *last = last.or_else(*passing, *due);
            for (now, before) in self.delayed.iter_mut().zip(later.iter().chain([&Lanes::splat(0)]))
            {
                *now = now.or_else(*passing, *before);
            }
        }
    }
}

#[inline(always)]
fn unit_codes<V: Vector, const K: usize>(byte_weights: Lanes<V, K>) -> Lanes<V, K> {
    each!(weights in byte_weights => codes(weights, 1.0))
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
                ended = self.advance(program, limits, deadline).transpose();
            }
            match ended {
                Some(Err(cause)) => return Err(self.fault(cause)),
                Some(Ok(())) if self.observer.recorder.is_empty() => return Ok(()),
                None if !self.observer.recorder.is_full() => {}
                _ => self.observer.recorder.flush(rows),
            }
        }
    }

    /// As `run_until_full`, and through stretches.
    #[inline(always)]
    fn advance(&mut self, program: &Program, limits: Limits, deadline: u64) -> Step<Option<()>> {
        if self.observer.paths.is_due() {
            return V::apart(
                #[inline(always)]
                || self.give_samples(limits),
            );
        }
        let result = self.run_until_full(program, limits, deadline);
        if !self.is_in_stretch {
            return result;
        }
        V::apart(
            #[inline(always)]
            || self.follow_stretch(program, limits, result),
        )
    }
}
