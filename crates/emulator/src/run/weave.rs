//! Moves runs between one-lane machines and the lanes of a wide one.
//!
//! Code that parses a command takes another path for some inputs, and the code behind it may not.
//! So runs that turn off go on alone, and all meet again at the gate.

use crate::core::line::Line;
use crate::observe::samples::{Sampler, Single};
use crate::word::Word;
use crate::word::lanes::{Lanes, Vector};

impl<V: Vector, const K: usize> Sampler<V, K> {
    fn copy_lane<W: Vector, const J: usize>(
        &mut self,
        to: usize,
        other: &Sampler<W, J>,
        from: usize,
    ) {
        let own = self.cpu.values_mut().chain(&mut self.observer.latches);
        for (own, theirs) in own.zip(other.cpu.values().chain(&other.observer.latches)) {
            own.words_mut()[to] = theirs.words()[from];
        }
        self.supply.copy_lane(to, &other.supply, from);
        self.ram.copy_lane(to, &other.ram, from);
    }

    /// From here on, one lane does what another does.
    pub fn repeat_lane(&mut self, to: usize, from: usize) {
        let incoming = self.line.iter_mut().flat_map(|line| &mut line.incoming);
        let values = self.cpu.values_mut().chain(self.ram.touched_mut()).chain(incoming);
        for value in values.chain([&mut self.counter_skew]) {
            value.words_mut()[to] = value.words()[from];
        }
        let supply = self.supply.clone();
        self.supply.copy_lane(to, &supply, from);
    }

    /// All that lanes have in common.
    fn follow<W: Vector, const J: usize>(&mut self, other: &Sampler<W, J>) {
        self.cpu.place = other.cpu.place;
        self.peripherals.follow(&other.peripherals);
        (self.gate, self.observer.mode) = (other.gate.clone(), other.observer.mode);
        (self.previous, self.cycles) = (other.previous, other.cycles);
    }

    /// False unless they are all in step. Spare lanes repeat the last.
    pub fn join(&mut self, singles: &mut [Single]) -> bool {
        let is_in_step = |a: &Single, b: &Single| {
            (a.cpu.place, a.previous) == (b.cpu.place, b.previous)
                && a.gate.is_in_step_with(&b.gate)
                && a.peripherals.is_in_step_with(a.cycles, &b.peripherals, b.cycles)
        };
        if !singles.iter().all(|single| is_in_step(single, &singles[0])) {
            return false;
        }
        let counters: Vec<_> = singles.iter_mut().map(Single::cycle_counter).collect();
        self.follow(&singles[0]);
        (self.is_in_stretch, self.stretches) = Default::default();
        self.observer.paths.rewind();
        self.ram.restore();
        self.peripherals.from_target.clear();
        let mut incoming = vec![Lanes::filled(0); self.peripherals.to_target.len()];
        for lane in 0..Lanes::<V, K>::LANES {
            let single = lane.min(singles.len() - 1);
            self.copy_lane(lane, &singles[single], 0);
            self.counter_skew.words_mut()[lane] = counters[single].wrapping_sub(counters[0]);
            for (lanes, &byte) in
                incoming.iter_mut().rev().zip(&singles[single].peripherals.to_target)
            {
                lanes.words_mut()[lane] = byte.into();
            }
        }
        (self.line, self.fork) = (Some(Line { incoming, outgoing: Vec::new() }), None);
        true
    }

    /// Brings the machine that a lane came from up to date, with all that it has sent since.
    pub fn hand_back(&self, lane: usize, single: &mut Single) {
        let line = self.line.as_ref().expect("the lanes were joined");
        single.follow(self);
        single.copy_lane(0, self, lane);
        let peripherals = &mut single.peripherals;
        peripherals.add_to_counter(self.counter_skew.words()[lane]);
        for (byte, lanes) in peripherals.to_target.iter_mut().rev().zip(&line.incoming) {
            *byte = lanes.words()[lane] as u8;
        }
        let earlier = peripherals.from_target.len();
        peripherals.from_target.extend(&self.peripherals.from_target);
        for (place, lanes) in &line.outgoing {
            peripherals.from_target[earlier + place] = lanes.words()[lane] as u8;
        }
    }
}

impl Single {
    fn cycle_counter(&mut self) -> u32 {
        self.peripherals.counter(self.cycles)
    }
}
