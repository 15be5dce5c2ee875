//! The leakage model: from what a cycle does to one sample. docs/emulator.md states the rules.

use crate::history::History;
use crate::instruction::Register;
use crate::lanes::{Lanes, Vector, each};
use crate::recorder::{CODES_PER_BIT, Recorder};

/// In the order of [`Leakage::weights`]. The first is a Hamming weight, the rest are distances.
pub const COMPONENTS: [&str; 9] = [
    "value",
    "register",
    "memory",
    "latch_a",
    "latch_b",
    "alu",
    "load_bus",
    "store_bus",
    "data_bus",
];
const FIRST_LATCH: usize = 3;
pub const LATCHES: usize = COMPONENTS.len() - FIRST_LATCH;

#[derive(Clone, Copy)]
pub struct Leakage {
    pub weights: [f32; COMPONENTS.len()],
    /// The noise's standard deviation, in bits of weight.
    pub noise: f32,
}

/// What one cycle does. Whatever is `None` keeps its value.
pub struct Activity<'a, L> {
    /// The result, or the word loaded or stored.
    pub value: Option<&'a L>,
    /// The register in which `value` replaces something, and that.
    pub overwritten: Option<(Register, &'a L)>,
    pub latch_a: Option<&'a L>,
    pub latch_b: Option<&'a L>,
    pub alu: Option<&'a L>,
    pub load_bus: Option<&'a L>,
    /// The memory word after a store.
    pub store_bus: Option<&'a L>,
    /// Its address in the first lane, and the word before the store.
    pub memory: Option<(u32, &'a L)>,
}

impl<L> Activity<'_, L> {
    pub const NONE: Self = Self {
        value: None,
        overwritten: None,
        latch_a: None,
        latch_b: None,
        alu: None,
        load_bus: None,
        store_bus: None,
        memory: None,
    };
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Nothing later will be recorded.
    Off,
    /// Not recording yet, but the first sample will need the latches.
    Latching,
    /// The two default models, which need no multiplications.
    Values,
    Transitions,
    Weighted,
}

#[derive(Clone)]
pub struct Probe<V, const K: usize> {
    pub mode: Mode,
    pub latches: [Lanes<V, K>; LATCHES],
    pub recorder: Recorder<V, K>,
    pub history: Option<Box<History>>,
    /// Leaves out the second register of a cycle that writes two, to tell which of them leaks.
    pub mutes_second_writes: bool,
    weights: [f32; COMPONENTS.len()],
}

/// Runs `$term` with each component's index and the bits that it leaks, and updates the latches.
macro_rules! for_each_term {
    ($probe:ident, $activity:ident, |$component:ident, $bits:ident| $term:expr) => {
        if let Some(&value) = $activity.value {
            let ($component, $bits) = (0, value);
            $term;
            if let Some((_, &old)) = $activity.overwritten {
                let ($component, $bits) = (1, old ^ value);
                $term;
            }
        }
        if let (Some((_, &old)), Some(&new)) = ($activity.memory, $activity.store_bus) {
            let ($component, $bits) = (2, old ^ new);
            $term;
        }
        for_each_term!(@latches $probe, $component, $bits, $term,
            0 $activity.latch_a, 1 $activity.latch_b, 2 $activity.alu, 3 $activity.load_bus,
            4 $activity.store_bus, 5 $activity.load_bus.or($activity.store_bus));
    };
    (@latches $probe:ident, $component:ident, $bits:ident, $term:expr,
     $($index:literal $input:expr),*) => {$(
        if let Some(&new) = $input {
            let ($component, $bits) = (FIRST_LATCH + $index, $probe.latches[$index] ^ new);
            $probe.latches[$index] = new;
            $term;
        }
    )*};
}

impl<V: Vector, const K: usize> Probe<V, K> {
    pub fn new(leakage: &Leakage, recorder: Recorder<V, K>) -> Self {
        let latches = [Lanes([V::zeroed(); K]); LATCHES];
        let (mode, weights) = (Mode::Latching, leakage.weights);
        Self { mode, latches, recorder, history: None, mutes_second_writes: false, weights }
    }

    /// Only the one-lane machine keeps one, so the others pay nothing for it.
    #[inline(always)]
    pub fn history(&mut self) -> Option<&mut History> {
        if Lanes::<V, K>::COUNT == 1 { self.history.as_deref_mut() } else { None }
    }

    pub fn start_recording(&mut self) {
        self.mode = match self.weights {
            [1.0, rest @ ..] if rest == [1.0; _] => Mode::Transitions,
            [1.0, rest @ ..] if rest == [0.0; _] => Mode::Values,
            _ => Mode::Weighted,
        };
    }

    #[inline(always)]
    pub fn is_recording(&self) -> bool {
        !matches!(self.mode, Mode::Off | Mode::Latching)
    }

    #[inline(always)]
    pub fn idle(&mut self, cycles: u32) {
        let is_recorded = self.is_recording();
        if let Some(history) = self.history() {
            (0..cycles).for_each(|_| history.cycle(&Activity::<()>::NONE, is_recorded));
        }
        if is_recorded {
            for _ in 0..cycles {
                self.recorder.push(Lanes::zero());
            }
        }
    }

    /// A new cycle.
    #[inline(always)]
    pub fn cycle(&mut self, activity: Activity<Lanes<V, K>>) {
        let is_recorded = self.is_recording();
        if let Some(history) = self.history() {
            history.cycle(&activity, is_recorded);
        }
        if let Some(sample) = self.sample(activity) {
            self.recorder.push(sample);
        }
    }

    /// A second register written in the cycle just gone.
    #[inline(always)]
    pub fn also_writes(&mut self, register: Register, old: &Lanes<V, K>, new: &Lanes<V, K>) {
        if let Some(history) = self.history() {
            history.also_writes(register);
        }
        if self.mutes_second_writes {
            return;
        }
        let overwritten = Some((register, old));
        let activity = Activity { value: Some(new), overwritten, ..Activity::NONE };
        if let Some(sample) = self.sample(activity) {
            let last = self.recorder.last();
            *last = last.fadd(sample);
        }
    }

    #[inline(always)]
    fn sample(&mut self, activity: Activity<Lanes<V, K>>) -> Option<Lanes<V, K>> {
        let mut sum = Lanes::<V, K>::zero();
        match self.mode {
            Mode::Off => return None,
            Mode::Latching => {
                for_each_term!(self, activity, |_component, _bits| {});
                return None;
            }
            Mode::Values => {
                if let Some(&value) = activity.value {
                    sum = each!(bits in value => bits.byte_weights());
                }
            }
            Mode::Transitions => {
                for_each_term!(self, activity, |_component, bits| {
                    sum = each!(sum in sum, bits in bits => sum.add(bits.byte_weights()))
                });
            }
            Mode::Weighted => {
                for_each_term!(self, activity, |component, bits| {
                    let weight = self.weights[component];
                    if weight != 0.0 {
                        let term = each!(bits in bits => codes(bits.byte_weights(), weight));
                        sum = sum.fadd(term);
                    }
                });
                return Some(sum);
            }
        }
        Some(each!(weights in sum => codes(weights, 1.0)))
    }
}

#[inline(always)]
fn codes<V: Vector>(byte_weights: V, weight: f32) -> V {
    byte_weights.sum_bytes().signed_to_float().fmul(V::fsplat(weight * CODES_PER_BIT))
}
