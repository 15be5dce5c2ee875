//! An ALU instruction whose condition holds in some lanes only. It takes one cycle either way,
//! so the lanes stay in step: it runs in all of them and is then undone in the others.

use crate::cpu::Flags;
use crate::instruction::{PC, Register};
use crate::lanes::{Lanes, Vector};
use crate::machine::Machine;
use crate::probe::LATCHES;

pub struct Saved<L> {
    passing: L,
    dest: Register,
    value: L,
    flags: Flags<L>,
    latches: [L; LATCHES],
}

impl<V: Vector, const K: usize> Machine<V, K> {
    #[inline(never)]
    pub fn save_for_failing_lanes(
        &self,
        dest: Option<Register>,
        passing: &Lanes<V, K>,
    ) -> Box<Saved<Lanes<V, K>>> {
        // A comparison writes no register, and the program counter's slot is free to restore.
        let dest = dest.unwrap_or(PC);
        let (value, flags, latches) = (self.cpu[dest], self.cpu.flags, self.probe.latches);
        Box::new(Saved { passing: *passing, dest, value, flags, latches })
    }

    #[inline(never)]
    pub fn undo_in_failing_lanes(&mut self, saved: &Saved<Lanes<V, K>>) {
        let undo = |now: &mut Lanes<V, K>, before: &Lanes<V, K>| {
            let lanes = now.words_mut().iter_mut().zip(before.words());
            for ((now, &before), &passing) in lanes.zip(saved.passing.words()) {
                *now = *now & passing | before & !passing;
            }
        };
        undo(&mut self.cpu[saved.dest], &saved.value);
        undo(&mut self.cpu.flags.negative, &saved.flags.negative);
        undo(&mut self.cpu.flags.nonzero, &saved.flags.nonzero);
        undo(&mut self.cpu.flags.carry, &saved.flags.carry);
        undo(&mut self.cpu.flags.overflow, &saved.flags.overflow);
        for (now, before) in self.probe.latches.iter_mut().zip(&saved.latches) {
            undo(now, before);
        }
        if self.probe.is_recording() {
            undo(self.probe.recorder.last(), &Lanes([V::zeroed(); K]));
        }
    }
}
