//! Moves runs between one-lane machines and the lanes of a wide one.
//!
//! Code that parses a command takes another path for each input, and the code behind it may not.
//! So runs go alone up to the gate, through it in lockstep, and on alone.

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
        if !singles.iter().all(|single| single.gate.is_open() && is_in_step(single, &singles[0])) {
            return false;
        }
        let counters: Vec<_> = singles.iter_mut().map(Single::cycle_counter).collect();
        self.follow(&singles[0]);
        self.ram.restore();
        for lane in 0..Lanes::<V, K>::LANES {
            let single = lane.min(singles.len() - 1);
            self.copy_lane(lane, &singles[single], 0);
            self.counter_skew.words_mut()[lane] = counters[single].wrapping_sub(counters[0]);
        }
        true
    }

    pub fn part(&mut self, singles: &mut [Single]) {
        let sent = std::mem::take(&mut self.peripherals.from_target);
        for (lane, single) in singles.iter_mut().enumerate() {
            single.follow(self);
            single.copy_lane(0, self, lane);
            single.peripherals.from_target.extend(&sent);
            single.peripherals.add_to_counter(self.counter_skew.words()[lane]);
        }
    }
}

impl Single {
    fn cycle_counter(&mut self) -> u32 {
        self.peripherals.counter(self.cycles)
    }
}
